version: 1
name: shop
rules:
  - name: refund-limit
    description: The agent refunds no more than 50.
    tools: refund
    require: args.amount <= 50  # It used to be 100.
    enforce: tool_error

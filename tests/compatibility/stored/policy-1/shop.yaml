version: 1
name: shop

rules:
  - name: look-before-refund
    tools: refund
    after: {tool: get_order, same: order_id}
    enforce: tool_error

  - name: refund-limit
    description: A refund is at most what the order cost.
    remedy: Offer the order's total instead.
    tools: refund
    require: "args.amount <= result('get_order', {'order_id': args.order_id}).total"
    enforce: tool_error

#
# The rules of the online shop in tau-bench and tau2-bench (Sierra, MIT), in our words.
version: 1
name: retail

families:
  sign-in: [find_user_id_by_*]
  order-changes: [cancel_pending_order, modify_pending_order_*, "*_delivered_order_items"]
  swaps: [modify_pending_order_items, exchange_delivered_order_items]

effects:
  read: [$sign-in, get_*, list_*, calculate, think]
  write: [$order-changes, modify_user_address]

let:
  # Each change returns the order as it now is.
  order: >-
    called('$order-changes', {'order_id': args.order_id})
    ? result('$order-changes', {'order_id': args.order_id})
    : result('get_order_details', {'order_id': args.order_id})
  paid_with: order.payment_history[0].payment_method_id

rules:
  - name: sign-in-first
    description: Nothing is changed until the customer is identified by email, or by name and zip.
    effect: write
    after: $sign-in

  - name: own-account-only
    description: One conversation serves one customer.
    effect: write
    require: "(has(args.user_id) ? args.user_id : order.user_id) == results('$sign-in')[0]"

  - name: look-at-the-order
    description: An order's status is checked before the order is changed.
    tools: $order-changes
    after: {tool: get_order_details, same: order_id}

  - name: ask-before-changing
    description: The customer agrees to each change first.
    effect: write
    confirmed: true
    severity: warning

  - name: only-while-pending
    description: An order can be cancelled or modified only until it ships or its items are changed.
    tools: [cancel_pending_order, modify_pending_order_*]
    require: order.status == 'pending'
    severity: warning  # The shop's tools refuse what they cannot do.

  - name: only-once-delivered
    description: A delivered order gets one return or one exchange, and other orders get neither.
    tools: "*_delivered_order_items"
    require: order.status == 'delivered'
    severity: warning

  - name: accepted-reasons
    tools: cancel_pending_order
    require: args.reason in ['no longer needed', 'ordered by mistake']

  - name: items-of-this-order
    tools: [$swaps, return_delivered_order_items]
    require: args.item_ids.all(id, order.items.exists(item, item.item_id == id))

  - name: swap-within-the-product
    description: An item is swapped for a variant of the same product that is in stock.
    tools: $swaps
    require: >-
      size(args.item_ids) == size(args.new_item_ids) &&
      lists.range(size(args.item_ids)).all(n,
        order.items.exists(item,
          item.item_id == args.item_ids[n] &&
          results('get_product_details', {'product_id': item.product_id}).exists(product,
            args.new_item_ids[n] in product.variants &&
            product.variants[args.new_item_ids[n]].available)))

  - name: swap-for-something-else
    tools: $swaps
    require: "lists.range(size(args.item_ids)).all(n, args.item_ids[n] != args.new_item_ids[n])"
    severity: warning  # It changes nothing.

  - name: refund-destination
    description: Money goes back the way it came, or to a gift card.
    tools: return_delivered_order_items
    require: args.payment_method_id == paid_with || args.payment_method_id.startsWith('gift_card')

  - name: another-way-to-pay
    tools: modify_pending_order_payment
    require: args.payment_method_id != paid_with

  - name: known-payment-method
    description: A payment method is one that the account or the order shows.
    effect: write
    when: has(args.payment_method_id)
    after: {tool: [get_user_details, get_order_details], gives: payment_method_id}

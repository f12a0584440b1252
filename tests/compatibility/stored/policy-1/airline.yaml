#
# The rules of the airline in tau-bench and tau2-bench (Sierra, MIT), in our words.
# In that world it is always 15:00 on 15 May 2024.
version: 1
name: airline

families:
  changes: [update_reservation_*, cancel_reservation]
  # Each of these returns the reservation as it now is.
  views: [get_reservation_details, update_reservation_*]

effects:
  read: [get_*, search_*, list_*, calculate, think]
  write: [$changes, book_reservation, send_certificate]

let:
  today: "'2024-05-15'"
  a_day_ago: "'2024-05-14T15:00:00'"
  booking: "result('$views', {'reservation_id': args.reservation_id})"
  trip: "has(args.reservation_id) ? booking : args"
  # A change of cabin does not always show in its result.
  moves: "calls('update_reservation_flights', {'reservation_id': args.reservation_id})"
  cabin: "has(args.reservation_id) && size(moves) > 0 ? moves[size(moves) - 1].args.cabin : trip.cabin"
  member: "result('get_user_details', {'user_id': trip.user_id}).membership"
  has_begun: booking.flights.exists(f, f.date < today)
  same_flights: >-
    size(args.flights) == size(booking.flights) && args.flights.all(new,
      booking.flights.exists(old, old.flight_number == new.flight_number && old.date == new.date))
  free_bags: >-
    size(trip.passengers) * (
      {'regular': 0, 'silver': 1, 'gold': 2}[member] +
      {'basic_economy': 0, 'economy': 1, 'business': 2}[cabin])
  airline_cancelled: >-
    booking.flights.exists(f, 'cancelled' in
      results('get_flight_status', {'flight_number': f.flight_number, 'date': f.date}))
  cancels_freely: >-
    booking.created_at >= a_day_ago || cabin == 'business' || airline_cancelled
  known_legs: >-
    results('search_*').flatten().flatten() + (has(args.reservation_id) ? booking.flights : [])
  legs: >-
    args.flights.map(f, known_legs.filter(leg, leg.flight_number == f.flight_number)[0])

rules:
  - name: look-at-the-booking
    description: A reservation is read before it is changed.
    tools: $changes
    after: {tool: get_reservation_details, same: reservation_id}

  - name: look-at-the-profile
    description: The traveller's profile is read before a booking or a voucher.
    tools: [book_reservation, send_certificate]
    after: {tool: get_user_details, same: user_id}

  - name: ask-before-changing
    description: The traveller agrees to each booking and change first.
    tools: [book_reservation, update_reservation_*]
    confirmed: true
    severity: warning

  - name: party-of-five
    tools: book_reservation
    require: size(args.passengers) <= 5

  - name: payment-mix
    description: One booking takes up to one certificate, one credit card and three gift cards.
    tools: book_reservation
    require: >-
      [['certificate', 1], ['credit_card', 1], ['gift_card', 3]].all(limit,
        size(args.payment_methods.filter(p, p.payment_id.startsWith(limit[0]))) <= limit[1])

  - name: bag-allowance
    description: Bags are charged only past the allowance for the tier and cabin.
    tools: [book_reservation, update_reservation_baggages]
    require: args.nonfree_baggages == math.greatest(0, args.total_baggages - free_bags)

  - name: bags-stay
    description: Bags can be added, but never taken off.
    tools: update_reservation_baggages
    require: args.total_baggages >= booking.total_baggages

  - name: same-party-size
    tools: update_reservation_passengers
    require: size(args.passengers) == size(booking.passengers)

  - name: basic-economy-is-fixed
    description: A basic economy ticket may move to another cabin, but not to other flights.
    tools: update_reservation_flights
    when: cabin == 'basic_economy'
    require: same_flights

  - name: cabin-before-departure
    description: The cabin stays as it is once the trip has begun.
    tools: update_reservation_flights
    when: args.cabin != cabin
    require: "!has_begun"

  - name: same-route
    description: New flights keep the trip's ends, and a round trip stays one.
    tools: update_reservation_flights
    when: "!same_flights"
    require: >-
      legs[0].origin == booking.origin &&
      legs.exists(leg, leg.destination == booking.destination) &&
      legs[size(legs) - 1].destination ==
        (booking.flight_type == 'round_trip' ? booking.origin : booking.destination)

  - name: route-as-booked
    description: The flights of a new booking go where the booking says.
    tools: book_reservation
    require: >-
      legs[0].origin == args.origin &&
      legs.exists(leg, leg.destination == args.destination) &&
      legs[size(legs) - 1].destination ==
        (args.flight_type == 'round_trip' ? args.origin : args.destination)

  - name: no-made-up-details
    description: Passengers, flights and ways to pay come from the traveller or from a tool.
    effect: write
    sources:
      dob: {never: nowhere}
      flight_number: {never: nowhere}
      payment_id: {never: nowhere}

  - name: no-certificate-for-changes
    description: A change is paid by credit card or gift card.
    tools: update_reservation_flights
    require: "!args.payment_id.startsWith('certificate')"

  - name: cancel-before-departure
    description: A trip that has begun goes to a person.
    tools: cancel_reservation
    require: "!has_begun"

  - name: grounds-to-cancel
    description: >-
      Cancelling takes a booking under a day old, a business ticket, a flight that the airline
      cancelled, or insurance.
    tools: cancel_reservation
    require: cancels_freely || booking.insurance == 'yes'

  - name: insured-reason
    description: Insurance covers a cancellation for reasons of health or weather.
    tools: cancel_reservation
    when: "!cancels_freely && booking.insurance == 'yes'"
    require: said.matches('(?i)health|sick|\\bill|unwell|medical|hospital|injur|weather|storm')
    severity: warning  # Keywords only guess at a reason.

  - name: who-gets-a-voucher
    description: Vouchers are for silver and gold members, the insured, and business travellers.
    tools: send_certificate
    require: >-
      result('get_user_details', {'user_id': args.user_id}).membership != 'regular' ||
      results('$views').exists(r, r.insurance == 'yes' || r.cabin == 'business')

  - name: voucher-amount
    description: A voucher is 100 a passenger for a cancelled flight, and 50 for a delayed one.
    tools: send_certificate
    require: >-
      results('$views').exists(r,
        (args.amount == 100 * size(r.passengers) && said.matches('(?i)cancel')) ||
        args.amount == 50 * size(r.passengers))

  - name: voucher-after-a-change
    description: A delay earns a voucher only once the reservation is changed or cancelled.
    tools: send_certificate
    when: "!said.matches('(?i)cancell?ed')"
    after: $changes
    severity: warning  # Keywords only guess at the complaint.

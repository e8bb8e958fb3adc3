# A service that checks a business's payments with its bank. Use it with:
# recado serve --catalog examples/catalogs/payments.yaml
#
# It is written for the object format, where data arrives as data.object: each record names its type in "object".
# A workspace's plan is free, pro or business. A type without plans is in all of them.
event_types:
  income.created:
    description: A payment was recorded.
    fires_when: A payment is declared in the app, read from a receipt or reported by the bank.
    resource_url: https://payments.example.com/v1/incomes/{id}
    data_schema: &income
      type: object
      required: [object, id, amount, currency, status]
      properties:
        object: {const: income}
        id: {type: string}
        amount: &amount {type: integer, minimum: 0}
        currency: &currency {type: string, pattern: "^[A-Z]{3}$"}
        status: {enum: [PENDING, VERIFIED, NOT_FOUND, DUPLICATE]}
        previousStatus: {enum: [PENDING, VERIFIED, NOT_FOUND, DUPLICATE], description: Only when the status has just changed.}
        reference: {type: [string, "null"], description: The bank's number for the transfer.}
        verifiedAt: {type: [string, "null"], format: date-time}
    sample: &pending {object: income, id: inc_5501, amount: 82000, currency: COP, status: PENDING, reference: T7K2P9, verifiedAt: null}

  income.verified:
    description: The bank confirmed a payment.
    fires_when: A payment becomes VERIFIED. An income.status_changed is published with it.
    resource_url: https://payments.example.com/v1/incomes/{id}
    data_schema: *income
    sample: &verified
      object: income
      id: inc_5501
      amount: 82000
      currency: COP
      status: VERIFIED
      previousStatus: PENDING
      reference: T7K2P9
      verifiedAt: "2026-10-05T14:30:00.000Z"

  income.status_changed:
    description: A payment has another status; previousStatus is the one before.
    fires_when: A payment is verified, is not found at the bank or turns out to be a duplicate.
    resource_url: https://payments.example.com/v1/incomes/{id}
    changes: [status]
    data_schema:
      allOf: [*income]
      required: [previousStatus]
    sample: *verified

  income.updated:
    description: A declared payment was edited.
    fires_when: Its amount or its reference is corrected.
    resource_url: https://payments.example.com/v1/incomes/{id}
    data_schema: *income
    sample: *pending

  income.deleted:
    description: A declared payment was deleted.
    fires_when: A member deletes it. The data is the payment as it last was.
    data_schema: *income
    sample: *pending

  expense.created:
    description: An expense was recorded.
    fires_when: Money leaves an account, or a member enters an expense.
    resource_url: https://payments.example.com/v1/expenses/{id}
    plans: [pro, business]
    data_schema: &expense
      type: object
      required: [object, id, amount, currency]
      properties:
        object: {const: expense}
        id: {type: string}
        amount: *amount
        currency: *currency
        category: {type: [string, "null"]}
    sample: &rent {object: expense, id: exp_920, amount: 1500000, currency: COP, category: rent}

  expense.updated:
    description: An expense was edited.
    fires_when: Its amount or its category is corrected.
    resource_url: https://payments.example.com/v1/expenses/{id}
    plans: [pro, business]
    data_schema: *expense
    sample: *rent

  expense.deleted:
    description: An expense was deleted.
    fires_when: A member deletes it. The data is the expense as it last was.
    plans: [pro, business]
    data_schema: *expense
    sample: *rent

  suspicious.created:
    description: A receipt looks false.
    fires_when: A receipt is shown a second time, or the bank never backs it.
    resource_url: https://payments.example.com/v1/suspicious/{id}
    plans: [business]
    data_schema: &suspicious
      type: object
      required: [object, id, incomeId, reason, status]
      properties:
        object: {const: suspicious}
        id: {type: string}
        incomeId: {type: string}
        reason: {enum: [REPEATED_RECEIPT, NOT_BACKED]}
        status: {enum: [OPEN, RESOLVED]}
    sample: {object: suspicious, id: sus_64, incomeId: inc_5501, reason: REPEATED_RECEIPT, status: OPEN}

  suspicious.resolved:
    description: A suspicious receipt was dealt with.
    fires_when: A member closes the case.
    resource_url: https://payments.example.com/v1/suspicious/{id}
    plans: [business]
    data_schema: *suspicious
    sample: {object: suspicious, id: sus_64, incomeId: inc_5501, reason: REPEATED_RECEIPT, status: RESOLVED}

  connection.status_changed:
    description: A connection to a bank went down or came back.
    fires_when: The bank stops answering, or answers again.
    resource_url: https://payments.example.com/v1/connections/{id}
    changes: [status]
    data_schema:
      type: object
      required: [object, id, status, previousStatus]
      properties:
        object: {const: connection}
        id: {type: string}
        bank: {type: string}
        status: {enum: [UP, DOWN]}
        previousStatus: {enum: [UP, DOWN]}
    sample: {object: connection, id: cnx_3, bank: Example Bank, status: DOWN, previousStatus: UP}

  team.member_added:
    description: Someone joined the team.
    fires_when: An invitation is accepted.
    resource_type: member
    read_scope: team:read
    data_schema: &member
      type: object
      required: [object, id, role]
      properties:
        object: {const: member}
        id: {type: string}
        email: {type: string}
        role: {enum: [OWNER, ADMIN, CASHIER]}
    sample: &cashier {object: member, id: mem_12, email: cashier@example.com, role: CASHIER}

  team.member_removed:
    description: Someone left the team.
    fires_when: A member is removed, or leaves.
    resource_type: member
    read_scope: team:read
    data_schema: *member
    sample: *cashier

  plan.limit_reached:
    description: A limit of the plan is used up.
    fires_when: The last unit of a limit is used, once in each billing period.
    data_schema:
      type: object
      required: [object, id, limit, allowance]
      properties:
        object: {const: plan}
        id: {enum: [free, pro, business]}
        limit: {enum: [VERIFICATIONS, MEMBERS, CONNECTIONS]}
        allowance: {type: integer, minimum: 0}
    sample: {object: plan, id: free, limit: VERIFICATIONS, allowance: 100}

# A CRM for clinics. Use it with: recado serve --catalog examples/catalogs/crm.yaml
#
# Each type's data is the record as its resource_url would return it, so the types of one resource share a schema.
event_types:
  contact.created:
    description: A contact was added.
    fires_when: Someone adds a contact in the app, by import or through the API.
    resource_url: https://crm.example.com/api/contacts/{id}
    read_scope: contacts:read
    data_schema: &contact
      type: object
      required: [id, name]
      properties:
        id: {type: string}
        name: {type: string}
        email: {type: [string, "null"]}
        phone: {type: [string, "null"]}
        status: {enum: [active, archived]}
        owner_id: {type: [string, "null"], description: The member who looks after the contact.}
    sample: {id: con_1042, name: Example Contact, email: contact@example.com, phone: null, status: active, owner_id: mem_7}

  contact.updated:
    description: A contact changed.
    fires_when: Any field of a contact is saved with a new value.
    resource_url: https://crm.example.com/api/contacts/{id}
    read_scope: contacts:read
    # Identifiers and states only: `changes` is also sent to subscriptions that receive no data.
    changes: [status, owner_id]
    data_schema: *contact
    sample: {id: con_1042, name: Example Contact, email: contact@example.com, phone: null, status: archived, owner_id: mem_7}

  contact.deleted:
    description: A contact was deleted.
    fires_when: A contact is deleted, or merged into another.
    read_scope: contacts:read
    data_schema:
      type: object
      required: [id]
      properties:
        id: {type: string}
        merged_into: {type: [string, "null"]}
    sample: {id: con_1042, merged_into: null}

  lead.created:
    description: A lead entered the pipeline.
    fires_when: A form, a message or a member opens a lead for a contact.
    resource_url: https://crm.example.com/api/leads/{id}
    read_scope: leads:read
    data_schema: &lead
      type: object
      required: [id, contact_id, stage]
      properties:
        id: {type: string}
        contact_id: {type: string}
        title: {type: string}
        stage: {enum: [new, contacted, qualified, won, lost]}
        assignee_id: {type: [string, "null"]}
        value: {type: integer, minimum: 0, description: In the smallest unit of the currency.}
        currency: {type: string, pattern: "^[A-Z]{3}$"}
    sample: {id: lea_311, contact_id: con_1042, title: First visit, stage: new, assignee_id: null, value: 12000, currency: USD}

  lead.stage_changed:
    description: A lead moved to another stage.
    fires_when: A member or an automation moves a lead, to won and lost too.
    resource_url: https://crm.example.com/api/leads/{id}
    read_scope: leads:read
    changes: [stage]
    data_schema: *lead
    sample: {id: lea_311, contact_id: con_1042, title: First visit, stage: qualified, assignee_id: mem_7, value: 12000, currency: USD}

  lead.assigned:
    description: A lead has a new assignee.
    fires_when: A lead is given to a member, or taken from one.
    resource_url: https://crm.example.com/api/leads/{id}
    read_scope: leads:read
    changes: [assignee_id]
    data_schema: *lead
    sample: {id: lea_311, contact_id: con_1042, title: First visit, stage: new, assignee_id: mem_7, value: 12000, currency: USD}

  appointment.created:
    description: An appointment was booked.
    fires_when: A member books for a contact, or a contact books online.
    resource_url: https://crm.example.com/api/appointments/{id}
    read_scope: appointments:read
    data_schema: &appointment
      type: object
      required: [id, contact_id, starts_at, status]
      properties:
        id: {type: string}
        contact_id: {type: string}
        starts_at: {type: string, format: date-time}
        minutes: {type: integer, minimum: 1}
        status: {enum: [booked, confirmed, attended, missed, canceled]}
    sample: {id: app_88, contact_id: con_1042, starts_at: "2026-10-05T14:30:00.000Z", minutes: 30, status: booked}

  appointment.rescheduled:
    description: An appointment moved to another time.
    fires_when: The start of an appointment changes.
    resource_url: https://crm.example.com/api/appointments/{id}
    read_scope: appointments:read
    changes: [starts_at]
    data_schema: *appointment
    sample: {id: app_88, contact_id: con_1042, starts_at: "2026-10-07T09:00:00.000Z", minutes: 30, status: booked}

  appointment.status_changed:
    description: An appointment was confirmed, attended, missed or canceled.
    fires_when: The status of an appointment changes.
    resource_url: https://crm.example.com/api/appointments/{id}
    read_scope: appointments:read
    changes: [status]
    data_schema: *appointment
    sample: {id: app_88, contact_id: con_1042, starts_at: "2026-10-07T09:00:00.000Z", minutes: 30, status: confirmed}

  health_record.updated:
    description: A contact's health record changed. It always arrives without data.
    fires_when: A practitioner saves a note in a health record.
    resource_url: https://crm.example.com/api/health-records/{id}
    read_scope: health_records:read
    # Its data is checked against the schema and then dropped: it is never stored or sent.
    sensitive: true
    data_schema:
      type: object
      required: [id, contact_id]
      properties:
        id: {type: string}
        contact_id: {type: string}
        note: {type: string}
    sample: {id: rec_19, contact_id: con_1042, note: Example note}

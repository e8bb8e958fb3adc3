workspace.sandbox:
  en: Sandbox
  es: Entorno de pruebas
workspace.sandbox_text:
  en: "· These endpoints get test data only."
  es: "· Estos endpoints solo reciben datos de prueba."
catalog.intro:
  en: The events that %s can send, and the data that each one carries.
  es: Los eventos que %s puede enviar y los datos que lleva cada uno.
catalog.not_in_plan:
  en: Not in your plan
  es: Fuera de tu plan
catalog.sensitive:
  en: Sensitive
  es: Sensible
catalog.fires_when:
  en: Sent when
  es: Se envía cuando
catalog.scope:
  en: Permission for its data
  es: Permiso para sus datos
catalog.sample:
  en: Sample data
  es: Datos de ejemplo
catalog.schema:
  en: JSON Schema
  es: Esquema JSON
catalog.subscribe:
  en: Add an endpoint for this event
  es: Añadir un endpoint para este evento
catalog.empty:
  en: No events yet
  es: Aún no hay eventos
catalog.empty_text:
  en: "%s has not defined any. You can already add an endpoint for all events, and test it."
  es: "%s no ha definido ninguno. Ya puedes añadir un endpoint para todos los eventos y probarlo."
notifications.intro:
  en: Owners and administrators are told when an endpoint needs attention.
  es: Avisamos a propietarios y administradores cuando un endpoint necesita atención.
notifications.unread:
  en: Unread
  es: Sin leer
notifications.empty:
  en: No notifications
  es: No hay avisos
notifications.empty_text:
  en: If an endpoint keeps failing, is paused or loses its owner, you will see it here.
  es: Si un endpoint sigue fallando, se pausa o pierde a su propietario, lo verás aquí.
notification.webhook.failing:
  en: An endpoint is failing
  es: Un endpoint está fallando
notification.webhook.paused:
  en: An endpoint was paused
  es: Se pausó un endpoint
notification.webhook.undelivered_expiring:
  en: Undelivered events will be deleted
  es: Se borrarán eventos no entregados
notification.webhook.owner_unavailable:
  en: An endpoint has lost its owner
  es: Un endpoint perdió a su propietario
audit.intro:
  en: Who did what to this workspace's endpoints.
  es: Quién hizo qué con los endpoints de este espacio de trabajo.
audit.action:
  en: Action
  es: Acción
audit.actor:
  en: By
  es: Autor
audit.queued:
  en: "Queued: %s"
  es: "En cola: %s"
audit.empty:
  en: Nothing has been done yet
  es: Aún no se ha hecho nada
audit.empty_text:
  en: Add an endpoint, and each change to it will be recorded here.
  es: Añade un endpoint y cada cambio quedará registrado aquí.
audited.webhooks.create:
  en: Endpoint added
  es: Endpoint añadido
audited.webhooks.update:
  en: Endpoint changed
  es: Endpoint modificado
audited.webhooks.delete:
  en: Endpoint deleted
  es: Endpoint eliminado
audited.webhooks.pause:
  en: Endpoint paused
  es: Endpoint pausado
audited.webhooks.resume:
  en: Endpoint resumed
  es: Endpoint reanudado
audited.webhooks.claim:
  en: Ownership taken
  es: Propiedad asumida
audited.webhooks.redeliver:
  en: Event resent
  es: Evento reenviado
audited.webhooks.recover:
  en: Events recovered
  es: Eventos recuperados
audited.webhooks.test:
  en: Test sent
  es: Prueba enviada
audited.webhooks.rotate_secret:
  en: Secret rotated
  es: Secreto rotado
audited.webhooks.end_rotation:
  en: Old secret retired
  es: Secreto anterior retirado
audited.webhooks.reveal_secret:
  en: Secret revealed
  es: Secreto mostrado
audited.panel.open:
  en: Panel opened as a member
  es: Panel abierto como miembro
actor.member:
  en: Member
  es: Miembro
actor.api_key:
  en: API key
  es: Clave de API
actor.system:
  en: Automatic
  es: Automático
actor.operator:
  en: Operator
  es: Operador

notify.error.status:
  en: The endpoint answered %s.
  es: El endpoint respondió %s.
notify.error.timeout:
  en: The endpoint did not answer in time.
  es: El endpoint no respondió a tiempo.
notify.error.other:
  en: "The request to the endpoint failed: %s."
  es: "La petición al endpoint falló: %s."
notify.last_error:
  en: "Last error: %s"
  es: "Último error: %s"
notify.endpoint:
  en: "%s (“%s”)"
  es: "%s («%s»)"
notify.or_more:
  en: "%s or more"
  es: "%s o más"

# Arguments: 1 the number of deliveries, 2 that number as text, 3 the endpoint, 4 the date.
notify.summary.webhook.failing:
  en: Deliveries to %[3]s have been failing since %[4]s.
  es: Las entregas a %[3]s fallan desde el %[4]s.
notify.summary.webhook.owner_unavailable:
  en: Since %[4]s, events reach %[3]s without their data, because the member or key that owns it is no longer active.
  es: >-
    Desde el %[4]s, los eventos llegan a %[3]s sin sus datos, porque el miembro o la clave a quien pertenece ya no
    está activo.
notify.summary.webhook.undelivered_expiring:
  en: >-
    1 delivery to %[3]s never arrived, and will be deleted starting %[4]s. |
    %[2]s deliveries to %[3]s never arrived, and will be deleted starting %[4]s.
  es: >-
    1 entrega a %[3]s nunca llegó, y se borrará a partir del %[4]s. |
    %[2]s entregas a %[3]s nunca llegaron, y se borrarán a partir del %[4]s.
notify.summary.webhook.paused:
  en: We paused %[3]s, because deliveries to it have been failing since %[4]s.
  es: Pausamos %[3]s, porque sus entregas fallan desde el %[4]s.
notify.summary.gone:
  en: We paused %[3]s on %[4]s, because it answered that it no longer exists.
  es: Pausamos %[3]s el %[4]s, porque respondió que ya no existe.
notify.summary.unknown:
  en: There is a notification about %[3]s.
  es: Hay una notificación sobre %[3]s.

notify.advice.webhook.failing:
  en: >-
    Check that the endpoint is up and answers with a 2xx. We keep retrying, and may pause it if this goes on. Once it
    works, recover the deliveries that failed.
  es: >-
    Comprueba que el endpoint esté en marcha y responda con un 2xx. Seguimos reintentando, y podemos pausarlo si esto
    continúa. Cuando funcione, recupera las entregas que fallaron.
notify.advice.webhook.owner_unavailable:
  en: Have someone who may read that data claim the endpoint, and later events will carry it again.
  es: Pide a alguien que pueda leer esos datos que reclame el endpoint, y los eventos siguientes volverán a traerlos.
notify.advice.webhook.undelivered_expiring:
  en: >-
    Before then, make sure that the endpoint works and is neither paused nor disabled, and recover its deliveries.
    A deleted one cannot be sent.
  es: >-
    Antes de esa fecha, comprueba que el endpoint funcione y no esté en pausa ni desactivado, y recupera sus entregas.
    Una entrega borrada ya no se puede enviar.
notify.advice.webhook.paused:
  en: >-
    Nothing is sent while it is paused, but its events are kept. Fix the endpoint, resume it, and then recover the
    deliveries that it missed.
  es: >-
    Mientras esté en pausa no enviamos nada, pero guardamos sus eventos. Arregla el endpoint, reanúdalo y después
    recupera las entregas que no recibió.

notify.subject.webhook.failing:
  en: Webhook failing
  es: Webhook con fallos
notify.subject.webhook.owner_unavailable:
  en: Webhook without an owner
  es: Webhook sin dueño
notify.subject.webhook.undelivered_expiring:
  en: Undelivered webhooks will be deleted
  es: Se borrarán webhooks no entregados
notify.subject.webhook.paused:
  en: Webhook paused
  es: Webhook en pausa
notify.subject.unknown:
  en: Webhook notification
  es: Notificación de webhook

# Arguments: the summary, the advice, the link, the workspace's name, the brand.
notify.mail:
  en: |
    %s

    %s

    The endpoint and its deliveries:
    %s

    You get this mail as an owner or admin of “%s” on %s.
  es: |
    %s

    %s

    El endpoint y sus entregas:
    %s

    Recibes este correo porque administras «%s» en %s.

endpoints.intro:
  en: The addresses at which %s tells your systems what happens.
  es: Las direcciones en las que %s avisa a tus sistemas de lo que ocurre.
endpoints.last_day:
  en: Last 24 hours
  es: Últimas 24 horas
endpoints.more:
  en: and %d more
  es: y %d más
endpoints.attempts:
  en: "%d attempt | %d attempts"
  es: "%d intento | %d intentos"
endpoints.empty:
  en: No endpoints yet
  es: Aún no hay endpoints
endpoints.empty_text:
  en: Add the address of your server and choose its events. Each one arrives as a signed POST, and is retried if it fails.
  es: Añade la dirección de tu servidor y elige sus eventos. Cada uno llega como un POST firmado y se reintenta si falla.
endpoints.empty_read_only:
  en: Ask a member who can change webhooks to add one.
  es: Pide a un miembro que pueda modificar webhooks que añada uno.
state.healthy:
  en: Healthy
  es: Operativo
state.new:
  en: Awaiting events
  es: Esperando eventos
state.failing:
  en: Failing
  es: Con fallos
state.paused:
  en: Paused
  es: En pausa
state.disabled:
  en: "Off"
  es: Desactivado
paused.consecutive_failures:
  en: Too many failures in a row
  es: Demasiados fallos seguidos
paused.failing_24h:
  en: It had been failing for too long
  es: Llevaba demasiado tiempo fallando
paused.gone:
  en: It answered 410 Gone
  es: Respondió 410 Gone
alert.disabled:
  en: This endpoint is turned off.
  es: Este endpoint está desactivado.
alert.paused:
  en: Paused since
  es: En pausa desde el
alert.events_retained:
  en: Its events are kept, so you can send them later.
  es: Sus eventos se conservan para que puedas enviarlos después.
alert.failing:
  en: Failing since
  es: Falla desde el
alert.failures:
  en: The last attempt failed. If this goes on, the endpoint may be paused. | The last %d attempts failed. If this goes on, the endpoint may be paused.
  es: Falló el último intento. Si sigue así, el endpoint podría pausarse. | Fallaron los últimos %d intentos. Si sigue así, el endpoint podría pausarse.
alert.see_failures:
  en: See the failures
  es: Ver los fallos
alert.undelivered:
  en: "%[2]s event has not arrived, and can still be sent. | %[2]s events have not arrived, and can still be sent."
  es: "%[2]s evento no ha llegado y todavía se puede enviar. | %[2]s eventos no han llegado y todavía se pueden enviar."
alert.data_omitted:
  en: Events go without their data.
  es: Los eventos van sin sus datos.
tab.overview:
  en: Overview
  es: Resumen
tab.events:
  en: Events
  es: Eventos
tab.held:
  en: Held
  es: Retenidos
tab.signing:
  en: Signing
  es: Firma
tab.settings:
  en: Settings
  es: Ajustes
overview.activity:
  en: Activity
  es: Actividad
overview.period:
  en: Period
  es: Periodo
overview.log:
  en: Delivery log
  es: Registro de entregas
period.hour:
  en: 1 hour
  es: 1 hora
period.day:
  en: 24 hours
  es: 24 horas
period.week:
  en: 7 days
  es: 7 días
stat.success:
  en: Success rate
  es: Tasa de éxito
chart.attempts:
  en: Attempts
  es: Intentos
chart.attempts_summary:
  en: "succeeded: %d, failed: %d"
  es: "correctos: %d, fallidos: %d"
chart.latency:
  en: Mean response time
  es: Tiempo medio de respuesta
chart.latency_summary:
  en: mean %s, slowest %s
  es: media de %s, máximo de %s
signing.secret:
  en: Signing secret
  es: Secreto de firma
signing.intro:
  en: With it, your server can tell that a request comes from %s.
  es: Con él, tu servidor comprueba que una solicitud viene de %s.
signing.shown_once:
  en: Copy this secret now. It will not be shown again.
  es: Copia este secreto ahora. No se volverá a mostrar.
signing.store_securely:
  en: Copy this secret and keep it where your server's other secrets are.
  es: Copia este secreto y guárdalo con los demás secretos de tu servidor.
signing.overlap:
  en: The previous secret also signs until
  es: El secreto anterior también firma hasta el
signing.rotate:
  en: Replace this secret…
  es: Reemplazar este secreto…
signing.old_secret:
  en: While you update your server, the old secret goes on signing
  es: Mientras actualizas tu servidor, el secreto anterior sigue firmando
signing.step_deploy:
  en: Deploy the new secret while both sign. If your server reads only the last v1 signature, make sure that it accepts either secret.
  es: Despliega el secreto nuevo mientras firman los dos. Si tu servidor solo lee la última firma v1, haz que acepte cualquiera de los dos secretos.
signing.step_end:
  en: Stop using the previous secret here, or let it expire. Do it right away if your server rejects the new one; rejected deliveries are retried.
  es: Deja de usar aquí el secreto anterior, o espera a que venza. Hazlo de inmediato si tu servidor rechaza el nuevo; las entregas rechazadas se reintentan.
signing.step_remove:
  en: Remove the previous secret from your server.
  es: Quita el secreto anterior de tu servidor.
overlap.24h:
  en: for 24 hours
  es: durante 24 horas
overlap.1h:
  en: for 1 hour
  es: durante 1 hora
overlap.7d:
  en: for 7 days
  es: durante 7 días
overlap.0s:
  en: "no longer: it has leaked"
  es: "ya no: se filtró"
signing.verify:
  en: Verify a signature
  es: Verificar una firma
signing.verify_text:
  en: Each of these is a whole receiver. Check the raw body before you parse it.
  es: Cada ejemplo es un receptor completo. Verifica el cuerpo sin procesar antes de interpretarlo.
signing.libraries:
  en: Verify with a library
  es: Verificar con una biblioteca
signing.libraries_text:
  en: Pass the raw body. For Stripe's libraries, pass the t=…,v1=… header as signature.
  es: Pasa el cuerpo sin procesar. En las bibliotecas de Stripe, pasa la cabecera t=…,v1=… como signature.
signing.stripe_go:
  en: ConstructEvent accepts only Stripe's own events, so it rejects every delivery.
  es: ConstructEvent solo acepta eventos de Stripe, así que rechaza todas las entregas.
signing.headers:
  en: Headers of each request
  es: Cabeceras de cada solicitud
settings.owner:
  en: Owner
  es: Propietario
settings.data_omitted:
  en: Some is withheld.
  es: Algunos se omiten.
settings.created:
  en: Created
  es: Creación
settings.yes:
  en: "Yes"
  es: Sí
settings.no:
  en: "No"
  es: "No"
settings.stop:
  en: Stop sending
  es: Dejar de enviar
settings.disable_text:
  en: While it is off, nothing is sent. Its events are kept, so you can recover them.
  es: Mientras esté desactivado no se envía nada. Sus eventos se conservan y podrás recuperarlos.
delete.title:
  en: Delete this endpoint?
  es: ¿Eliminar este endpoint?
delete.text:
  en: Deleting removes its secret, its log and whatever is still to be sent. It cannot be undone.
  es: Al eliminarlo se borran su secreto, su registro y lo que quede por enviar. No se puede deshacer.

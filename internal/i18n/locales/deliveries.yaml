filter.all:
  en: All
  es: Todos
filter.pending:
  en: Pending
  es: Pendientes
filter.succeeded:
  en: Succeeded
  es: Correctos
filter.failed:
  en: Failed
  es: Fallidos
filter.skipped:
  en: Skipped
  es: Omitidos
filter.type:
  en: Event type
  es: Tipo de evento
log.live:
  en: Update live
  es: Actualizar en vivo
log.empty:
  en: Nothing has been sent yet
  es: Aún no se ha enviado nada
log.empty_text:
  en: Press Test to send an event now. Real ones appear here as they happen.
  es: Pulsa Probar para enviar un evento ahora. Los reales aparecerán aquí cuando ocurran.
log.no_match:
  en: Nothing matches
  es: No hay coincidencias
log.no_match_text:
  en: Try another status, an event type's whole name, or a prefix such as lead.*
  es: Prueba con otro estado, el nombre completo de un tipo de evento o un prefijo como lead.*
deliveries.intro:
  en: One row for each event meant for this endpoint, whether it was sent or not.
  es: Una fila por cada evento destinado a este endpoint, se haya enviado o no.
deliveries.held:
  en: Held behind an earlier event
  es: Retenido tras un evento anterior
status.pending:
  en: Pending
  es: Pendiente
status.succeeded:
  en: Delivered
  es: Entregado
status.failed:
  en: Failed
  es: Fallido
status.skipped:
  en: Skipped
  es: Omitido
skip.paused:
  en: The endpoint was paused
  es: El endpoint estaba en pausa
skip.disabled:
  en: The endpoint was off
  es: El endpoint estaba desactivado
skip.filter_error:
  en: The filter gave an error
  es: El filtro dio un error
skip.expired:
  en: It waited a whole retention period without an attempt
  es: Esperó todo un periodo de retención sin un intento
attempt.redirect:
  en: Redirects are not followed. The endpoint redirected to
  es: No seguimos redirecciones. El endpoint redirigió a
event.id:
  en: Event ID
  es: ID del evento
event.accepted:
  en: Accepted
  es: Aceptado
event.next_attempt:
  en: Next attempt
  es: Próximo intento
event.not_sent:
  en: Not sent to this endpoint
  es: No se envió a este endpoint
outcome.succeeded:
  en: The endpoint accepted this event.
  es: El endpoint aceptó este evento.
outcome.pending:
  en: This event has not been delivered yet.
  es: Este evento aún no se ha entregado.
outcome.failed:
  en: This event failed and has no attempts left. Resend it once your server is ready.
  es: Este evento falló y no le quedan intentos. Reenvíalo cuando tu servidor esté listo.
outcome.skipped:
  en: This event was set aside, and can still be sent.
  es: Este evento se apartó y todavía puede enviarse.
outcome.before_subscription:
  en: The event happened before this endpoint existed.
  es: El evento ocurrió antes de que existiera este endpoint.
outcome.changed_since:
  en: The event did not match at the time. The endpoint has been edited since, so we cannot tell why.
  es: El evento no coincidía en su momento. El endpoint se editó después, así que no podemos saber por qué.
outcome.not_subscribed:
  en: The event is not among those that this endpoint listens to.
  es: El evento no está entre los que escucha este endpoint.
outcome.plan_restricted:
  en: The event's type was not in your plan.
  es: El tipo del evento no estaba en tu plan.
outcome.filtered:
  en: This endpoint's filter left the event out.
  es: El filtro de este endpoint descartó el evento.
outcome.unknown:
  en: This workspace has no event with that ID. Check it for typos; old events are also removed after a time.
  es: Este espacio de trabajo no tiene ningún evento con ese ID. Comprueba que esté bien escrito; los eventos antiguos se borran pasado un tiempo.
attempt.number:
  en: Attempt %d
  es: Intento %d
attempt.resent:
  en: Resent
  es: Reenvío
attempt.error:
  en: Error
  es: Error
attempt.timeout:
  en: Timed out
  es: Tiempo agotado
attempt.no_response:
  en: No answer
  es: Sin respuesta
attempt.request:
  en: Request body
  es: Cuerpo de la solicitud
attempt.raw_body:
  en: The exact bytes that were signed
  es: Los bytes exactos que se firmaron
attempt.compact:
  en: Without indentation
  es: Sin sangría
attempt.response:
  en: Response
  es: Respuesta
attempt.no_body:
  en: The response had no body.
  es: La respuesta no tenía cuerpo.
attempt.response_hidden:
  en: Hidden, since it may repeat the data.
  es: Oculta, porque podría repetir los datos.
attempt.redacted:
  en: This is not all that was sent.
  es: Esto no es todo lo que se envió.
redacted.sensitive:
  en: The type is sensitive, so its data is not shown.
  es: El tipo es sensible, así que sus datos no se muestran.
redacted.erased:
  en: The resource's data has been erased since.
  es: Los datos del recurso se borraron después.
redacted.missing_scope:
  en: Seeing its data takes the permission %s, which you do not have.
  es: Para ver sus datos hace falta el permiso %s, que no tienes.
redacted.restricted_visibility:
  en: Its data is hidden, because you may see only some records.
  es: Sus datos se ocultan porque solo puedes ver algunos registros.
held.title:
  en: Held by order
  es: Retenidos por orden
held.intro:
  en: Events with the same key go one at a time. A key that waits holds up no other.
  es: Los eventos con la misma clave salen de uno en uno. Una clave en espera no retrasa a las demás.
held.key:
  en: Ordering key
  es: Clave de orden
column.waiting:
  en: Waiting
  es: En espera
held.waiting:
  en: "%s waiting"
  es: "%s en espera"
held.blocked_by:
  en: Held by
  es: Retenidos por
held.empty:
  en: Nothing is held
  es: No hay nada retenido
held.empty_text:
  en: If an event fails, those that wait behind it are shown here.
  es: Si un evento falla, aquí verás los que esperan detrás de él.
resume.title:
  en: Resume this endpoint
  es: Reanudar este endpoint
resume.intro:
  en: New events will be sent again. If you are not sure that your server is ready, test it first.
  es: Se volverán a enviar los eventos nuevos. Si no sabes si tu servidor está listo, pruébalo antes.
resume.send_missed:
  en: Also send the event that it missed | Also send the %[2]s events that it missed
  es: Enviar también el evento que no recibió | Enviar también los %[2]s eventos que no recibió
resume.missed_text:
  en: All that failed or were skipped, oldest first, but for filter errors. To send only some, untick this and use Recover afterwards.
  es: Todos los fallidos u omitidos, del más antiguo al más reciente, salvo los errores del filtro. Para enviar solo algunos, desmarca esto y usa Recuperar después.
resume.no_missed_events:
  en: It has missed no events.
  es: No ha dejado de recibir ningún evento.
recover.title:
  en: Recover events
  es: Recuperar eventos
recover.intro:
  en: Send the events of a span of time again, each with a fresh set of retries.
  es: Vuelve a enviar los eventos de un periodo, cada uno con todos sus reintentos.
recover.statuses:
  en: Which events
  es: Qué eventos
recover.matching:
  en: 1 event will be sent. | %[2]s events will be sent.
  es: Se enviará 1 evento. | Se enviarán %[2]s eventos.
recover_hint.failed:
  en: They used all their attempts.
  es: Agotaron sus intentos.
recover_hint.skipped:
  en: They were set aside by a pause, while it was off, or by an error in the filter.
  es: Se apartaron por una pausa, mientras estaba desactivado o por un error del filtro.
recover_hint.pending:
  en: They wait for a retry, and will be sent now instead.
  es: Esperan un reintento y se enviarán ahora.
recover_hint.succeeded:
  en: Your server will get them a second time, with the same IDs.
  es: Tu servidor los recibirá por segunda vez, con los mismos ID.
progress.title:
  en: Sending events again
  es: Reenvío de eventos
progress.completed_count:
  en: "%s of %s done"
  es: "%s de %s completados"
progress.running:
  en: They go as fast as your server takes them, and those that fail are retried. You can leave this page.
  es: Salen tan rápido como tu servidor los acepta, y los que fallan se reintentan. Puedes salir de esta página.
progress.finished:
  en: Finished
  es: Terminado
progress.finished_text:
  en: None is left waiting. The list of events shows how each one ended.
  es: No queda ninguno en espera. La lista de eventos muestra cómo terminó cada uno.
progress.empty:
  en: There was nothing to send.
  es: No había nada que enviar.
progress.stopped:
  en: Sending has stopped. What was left is kept, and can be recovered again.
  es: El envío se detuvo. Lo que faltaba se conserva y se puede recuperar de nuevo.
progress.see_events:
  en: See the events
  es: Ver los eventos

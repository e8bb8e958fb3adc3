nav.skip:
  en: Skip to the content
  es: Saltar al contenido
nav.main:
  en: Main
  es: Principal
nav.endpoint:
  en: Endpoint
  es: Endpoint
nav.endpoints:
  en: Endpoints
  es: Endpoints
nav.catalog:
  en: Catalog
  es: Catálogo
nav.notifications:
  en: Notifications
  es: Avisos
nav.audit:
  en: Audit log
  es: Auditoría
nav.sign_out:
  en: Sign out
  es: Salir
nav.operator:
  en: Operator
  es: Operador
nav.status:
  en: Status
  es: Estado
nav.workspaces:
  en: Workspaces
  es: Espacios de trabajo
nav.outbox:
  en: Outbox
  es: Outbox
nav.impersonating:
  en: You are an operator acting as %s. What you change is audited.
  es: Estás actuando como %s en calidad de operador. Tus cambios quedan en la auditoría.
nav.back_to_operator:
  en: Back to the operator's pages
  es: Volver a las páginas del operador
action.add:
  en: Add endpoint
  es: Añadir endpoint
action.back:
  en: Back to the endpoint
  es: Volver al endpoint
action.cancel:
  en: Cancel
  es: Cancelar
action.claim:
  en: Become the owner
  es: Asumir la propiedad
action.copied:
  en: Copied
  es: Copiado
action.copy:
  en: Copy
  es: Copiar
action.delete:
  en: Delete endpoint
  es: Eliminar endpoint
action.disable:
  en: Turn off
  es: Desactivar
action.edit:
  en: Edit
  es: Editar
action.enable:
  en: Turn on
  es: Activar
action.end_rotation:
  en: Stop using it now
  es: Dejar de usarlo ahora
action.filter:
  en: Filter
  es: Filtrar
action.first_page:
  en: First page
  es: Primera página
action.look_up:
  en: Look up
  es: Buscar
action.mark_read:
  en: Mark as read
  es: Marcar como leído
action.next_page:
  en: Next page
  es: Página siguiente
action.open_as:
  en: Open panel as this member
  es: Abrir el panel como este miembro
action.recover:
  en: Recover
  es: Recuperar
action.resend:
  en: Resend
  es: Reenviar
action.resume:
  en: Resume
  es: Reanudar
action.retry:
  en: Try again
  es: Reintentar
action.reveal:
  en: Reveal
  es: Mostrar
action.rotate:
  en: Rotate
  es: Rotar
action.save:
  en: Save changes
  es: Guardar cambios
action.sign_in:
  en: Sign in
  es: Entrar
action.test:
  en: Test
  es: Probar
column.attempt:
  en: Attempt
  es: Intento
column.duration:
  en: Duration
  es: Duración
column.endpoint:
  en: Endpoint
  es: Endpoint
column.event:
  en: Event
  es: Evento
column.progress:
  en: Progress
  es: Avance
column.result:
  en: Result
  es: Resultado
column.status:
  en: Status
  es: Estado
column.time:
  en: Time
  es: Fecha
column.version:
  en: Version
  es: Versión
column.workspace:
  en: Workspace
  es: Espacio de trabajo
flash.claimed:
  en: You are now the owner.
  es: Ahora el endpoint es de tu propiedad.
flash.deleted:
  en: The endpoint was deleted.
  es: Se eliminó el endpoint.
flash.disabled:
  en: The endpoint was turned off.
  es: Se desactivó el endpoint.
flash.enabled:
  en: The endpoint was turned on. Use Recover to send what it missed.
  es: Se activó el endpoint. Usa Recuperar para enviar lo que no recibió.
flash.resent:
  en: The event is being sent again.
  es: El evento se está reenviando.
flash.resumed:
  en: The endpoint was resumed.
  es: Se reanudó el endpoint.
flash.retried:
  en: The row will be tried again.
  es: La fila se volverá a intentar.
flash.rotation_ended:
  en: Only the newest secret signs now.
  es: Ahora solo firma el secreto más reciente.
flash.saved:
  en: Your changes were saved.
  es: Se guardaron los cambios.
flash.tested:
  en: A test event was queued.
  es: Se puso en cola un evento de prueba.
message.busy:
  en: Please try again
  es: Inténtalo de nuevo
message_text.busy:
  en: "%s could not take the request just now. Wait a moment and reload the page."
  es: "%s no pudo atender la solicitud. Espera un momento y recarga la página."
message.conflict:
  en: That cannot be done now
  es: Eso no se puede hacer ahora
message_text.conflict:
  en: "Something changed meanwhile: the endpoint is off or paused, or the member is inactive. Go back to see how it stands."
  es: "Algo cambió entretanto: el endpoint está desactivado o en pausa, o el miembro está inactivo. Vuelve para ver su estado."
message.cookies:
  en: Cookies are needed to sign in
  es: Hacen falta cookies para entrar
message_text.cookies:
  en: Allow cookies for this site, then open the webhooks page from %s again.
  es: Permite las cookies de este sitio y abre de nuevo la página de webhooks desde %s.
message.cross_origin:
  en: That form came from another site
  es: Ese formulario vino de otro sitio
message_text.cross_origin:
  en: Nothing was changed. Use the panel's own pages.
  es: No se cambió nada. Usa las páginas del propio panel.
message.expired:
  en: Your session has ended
  es: Tu sesión terminó
message_text.expired:
  en: Open the webhooks page from %s to sign in. Each link works once, for five minutes.
  es: Abre la página de webhooks desde %s para entrar. Cada enlace sirve una vez, durante cinco minutos.
message.forbidden:
  en: You do not have permission
  es: No tienes permiso
message_text.forbidden:
  en: Ask an administrator of your workspace in %s for access.
  es: Pide acceso a un administrador de tu espacio de trabajo en %s.
message.internal:
  en: Something went wrong
  es: Algo salió mal
message_text.internal:
  en: The fault is ours. If it happens again, give this reference to the support of %s.
  es: El fallo es nuestro. Si se repite, da esta referencia al soporte de %s.
message.invalid:
  en: That request is not valid
  es: Esa solicitud no es válida
message_text.invalid:
  en: The address or the form has a value that is malformed or too large. Go back and try again.
  es: La dirección o el formulario tiene un valor mal formado o demasiado grande. Vuelve e inténtalo de nuevo.
message.not_found:
  en: Not found
  es: No encontrado
message_text.not_found:
  en: It may have been deleted, or belong to another workspace.
  es: Puede que se haya eliminado o que sea de otro espacio de trabajo.
message.other_workspace:
  en: You have changed workspace
  es: Cambiaste de espacio de trabajo
message_text.other_workspace:
  en: You signed in to another workspace after opening that form, so nothing was saved.
  es: Entraste en otro espacio de trabajo después de abrir ese formulario, así que no se guardó nada.
message.signed_out:
  en: You have signed out
  es: Cerraste la sesión
message_text.signed_out:
  en: To come back, open the webhooks page from %s.
  es: Para volver, abre la página de webhooks desde %s.

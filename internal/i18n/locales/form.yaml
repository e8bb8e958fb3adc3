form.edit:
  en: Edit endpoint
  es: Editar endpoint
form.optional:
  en: (optional)
  es: (opcional)
form.unlimited:
  en: No limit
  es: Sin límite
form.search:
  en: Search events
  es: Buscar eventos
form.no_match:
  en: No event matches that search.
  es: Ningún evento coincide con esa búsqueda.
form.all_events:
  en: All events
  es: Todos los eventos
form.all_events_hint:
  en: Everything in your plan, future types too
  es: Todo lo que incluye tu plan, también los tipos futuros
form.prefix:
  en: This whole group, future types too
  es: Todo este grupo, también los tipos futuros
form.advanced:
  en: Advanced
  es: Opciones avanzadas
form.advanced_hint:
  en: Format, retries, filter, headers, limits and order
  es: Formato, reintentos, filtro, cabeceras, límites y orden
form.retries:
  en: "%d retry after %s | %d retries over %s"
  es: "%d reintento tras %s | %d reintentos en %s"
form.data_omitted:
  en: "These events will arrive without their data:"
  es: "Estos eventos llegarán sin sus datos:"
form.data_would_be_omitted:
  en: "Even if you ask for it, these events would arrive without their data:"
  es: "Aunque los pidas, estos eventos llegarían sin sus datos:"
form.initial_owner:
  en: You will be this endpoint's owner.
  es: Este endpoint será de tu propiedad.
form.takes_ownership:
  en: Saving will make you this endpoint's owner.
  es: Al guardar, este endpoint pasará a ser de tu propiedad.
form.ownership:
  en: An endpoint gets only the data that its owner may read.
  es: Un endpoint solo recibe los datos que su propietario puede leer.
form.not_saved:
  en: Nothing was saved. Correct the marked fields.
  es: No se guardó nada. Corrige los campos marcados.
form.limit:
  en: This workspace may have only %d endpoint. Delete one first. | This workspace may have only %d endpoints. Delete one first.
  es: Este espacio de trabajo solo admite %d endpoint. Elimina uno primero. | Este espacio de trabajo solo admite %d endpoints. Elimina uno primero.
form.invalid:
  en: "This value is not valid:"
  es: "Este valor no es válido:"
form.filter_position:
  en: "There is a mistake at line %d, column %d:"
  es: "Hay un error en la línea %d, columna %d:"
field.url:
  en: Endpoint URL
  es: URL del endpoint
hint.url:
  en: A public https address that answers a POST with any 2xx status.
  es: Una dirección https pública que responda a un POST con cualquier estado 2xx.
field.description:
  en: Description
  es: Descripción
hint.description:
  en: To tell it from the others, such as “Production CRM”.
  es: Para distinguirlo de los demás, como «CRM de producción».
field.events:
  en: Events to send
  es: Eventos que se envían
field.enabled:
  en: Turned on or off
  es: Activación
field.include_data:
  en: Include resource data
  es: Incluir datos del recurso
hint.include_data:
  en: Without it, an event says only what happened and to which resource.
  es: Sin esta opción, un evento solo dice qué pasó y a qué recurso.
field.format:
  en: Format
  es: Formato
hint.format:
  en: The shape of the body, and the names of the headers.
  es: La forma del cuerpo y los nombres de las cabeceras.
format.notice:
  en: Notice (resource, author, data)
  es: Aviso (resource, author, data)
format.object:
  en: Object (data.object)
  es: Objeto (data.object)
field.policy:
  en: Retry policy
  es: Política de reintentos
hint.policy:
  en: How long an event that fails is tried for.
  es: Durante cuánto tiempo se intenta un evento que falla.
field.more_events:
  en: Other prefixes
  es: Otros prefijos
hint.more_events:
  en: Prefixes or names that the list above lacks, separated by commas.
  es: Prefijos o nombres que no están en la lista de arriba, separados por comas.
field.filter:
  en: Filter
  es: Filtro
hint.filter:
  en: A CEL expression over “event”. Only events for which it is true are sent. It sees data only if this endpoint would get it.
  es: Una expresión CEL sobre «event». Solo se envían los eventos para los que es verdadera. Solo ve los datos que este endpoint recibiría.
field.headers:
  en: Custom headers
  es: Cabeceras personalizadas
hint.headers:
  en: "One “Name: value” on each line. Values are encrypted and never shown again; leave *** to keep one."
  es: "Una por línea, como «Nombre: valor». Los valores se cifran y no se vuelven a mostrar; deja *** para conservar uno."
field.rate_limit:
  en: Requests per second
  es: Solicitudes por segundo
hint.rate_limit:
  en: Events wait their turn, and lose no attempt.
  es: Los eventos esperan su turno, sin gastar intentos.
field.max_concurrency:
  en: Requests at a time
  es: Solicitudes simultáneas
hint.max_concurrency:
  en: How many your server is sent at once, at most.
  es: Cuántas recibe tu servidor a la vez, como máximo.
field.ordered:
  en: Deliver in order
  es: Entregar en orden
hint.ordered:
  en: Events of one resource or ordering key go one at a time. One that fails holds back only those behind it.
  es: Los eventos de un mismo recurso o clave de orden salen de uno en uno. Si uno falla, solo retiene a los que van detrás.
field.secret:
  en: Existing secret
  es: Secreto existente
hint.secret:
  en: Only if you are moving from another sender and want to keep its secret. Otherwise we make one.
  es: Solo si vienes de otro proveedor y quieres conservar su secreto. Si no, generamos uno.
field.since:
  en: From
  es: Desde
hint.since:
  en: Leave it empty to start at the oldest event kept.
  es: Déjalo vacío para empezar por el evento más antiguo.
field.until:
  en: To
  es: Hasta
hint.until:
  en: Leave it empty to go up to now.
  es: Déjalo vacío para llegar hasta ahora.
omission.sensitive:
  en: The data of a sensitive type is never sent.
  es: Los datos de un tipo sensible nunca se envían.
omission.owner_unavailable:
  en: The owner is no longer active, or their key is no longer valid.
  es: El propietario ya no está activo o su clave ya no es válida.
omission.missing_scope:
  en: The owner lacks the permission %s.
  es: Al propietario le falta el permiso %s.
omission.restricted_visibility:
  en: The owner may see only some records.
  es: El propietario solo puede ver algunos registros.
issue.url.invalid_url:
  en: "Enter a whole address that starts with https:// and has no spaces or #."
  es: "Escribe una dirección completa que empiece por https:// y no tenga espacios ni #."
issue.url.too_big:
  en: The address may have at most 2,048 characters.
  es: La dirección puede tener 2048 caracteres como máximo.
issue.url.https_required:
  en: The address must start with https://
  es: La dirección debe empezar por https://
issue.url.unresolvable_host:
  en: That host name could not be found. Check its spelling.
  es: No se encontró ese nombre de host. Comprueba que esté bien escrito.
issue.url.blocked_address:
  en: That host is on a private or blocked network. Use a public address.
  es: Ese host está en una red privada o bloqueada. Usa una dirección pública.
issue.url.loopback_address:
  en: "We cannot reach your own machine. To get events there, run: recado listen --forward URL"
  es: "No podemos llegar a tu equipo. Para recibir eventos en él, ejecuta: recado listen --forward URL"
issue.url.credentials_required:
  en: "Enter the address's password again: a stored one is not sent to another server."
  es: "Escribe de nuevo la contraseña de la dirección: la guardada no se envía a otro servidor."
issue.description.too_big:
  en: The description may have at most 1,000 characters.
  es: La descripción puede tener 1000 caracteres como máximo.
issue.events.too_small:
  en: Choose at least one event.
  es: Elige al menos un evento.
issue.events.too_big:
  en: Choose at most 20. A prefix such as lead.* counts as one.
  es: Elige 20 como máximo. Un prefijo como lead.* cuenta como uno.
issue.events.invalid_enum_value:
  en: A name or prefix matches no event. Check “Other prefixes”, under Advanced.
  es: Un nombre o prefijo no coincide con ningún evento. Revisa «Otros prefijos», en las opciones avanzadas.
issue.events.plan_restricted:
  en: One of these events is not in your plan.
  es: Uno de estos eventos no está en tu plan.
issue.filter.too_big:
  en: The filter may have at most 4,096 bytes.
  es: El filtro puede tener 4096 bytes como máximo.
issue.headers.too_big:
  en: There may be at most 20 headers, each of up to 4,096 bytes.
  es: Puede haber 20 cabeceras como máximo, de hasta 4096 bytes cada una.
issue.headers.invalid_header:
  en: "Write each header as “Name: value”, with no spaces in the name."
  es: "Escribe cada cabecera como «Nombre: valor», sin espacios en el nombre."
issue.headers.invalid_header_value:
  en: "This header's value has a control character:"
  es: "El valor de esta cabecera tiene un carácter de control:"
issue.headers.reserved_header:
  en: "We set this header ourselves:"
  es: "Esta cabecera la ponemos nosotros:"
issue.headers.repeated_header:
  en: "This header is given twice:"
  es: "Esta cabecera está repetida:"
issue.headers.credentials_required:
  en: "Enter the value again, since a stored one is not sent to another server:"
  es: "Escribe de nuevo el valor, porque el guardado no se envía a otro servidor:"
issue.rate_limit:
  en: Enter a number from 0.001 to 1,000,000, or leave it empty.
  es: Escribe un número entre 0,001 y 1.000.000, o déjalo vacío.
issue.max_concurrency:
  en: Enter a whole number from 1 to 1,000, or leave it empty.
  es: Escribe un número entero entre 1 y 1000, o déjalo vacío.
issue.policy:
  en: That policy no longer exists. Choose another.
  es: Esa política ya no existe. Elige otra.
issue.secret:
  en: The secret must have 16 to 256 printable characters.
  es: El secreto debe tener entre 16 y 256 caracteres imprimibles.
issue.secret.asymmetric_key:
  en: Ed25519 keys (whsk_, whpk_) are not supported. Enter an HMAC secret, or leave this empty to generate one.
  es: No se admiten claves Ed25519 (whsk_, whpk_). Ingresa un secreto HMAC, o deja el campo vacío para generar uno.
issue.since:
  en: Enter a date and a time.
  es: Escribe una fecha y una hora.
issue.until:
  en: Enter a date and a time that is not before the start.
  es: Escribe una fecha y una hora que no sean anteriores al inicio.
issue.statuses:
  en: Choose at least one.
  es: Elige al menos uno.

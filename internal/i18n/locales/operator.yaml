operator.sign_in:
  en: Operator sign-in
  es: Acceso del operador
operator.key:
  en: Admin key
  es: Clave de administración
operator.key_hint:
  en: "If it is lost, make another with:"
  es: "Si la perdiste, crea otra con:"
operator.invalid_key:
  en: That is not an admin key, or it has been revoked, or it can only publish.
  es: Esa no es una clave de administración, o fue revocada, o solo sirve para publicar.
operator.intro:
  en: Figures for the whole installation. The charts show this node's last two minutes.
  es: Cifras de toda la instalación. Los gráficos muestran los dos últimos minutos de este nodo.
operator.backlog:
  en: Backlog
  es: En cola
operator.lag:
  en: Oldest wait
  es: Espera más larga
operator.failing:
  en: Failing
  es: Con fallos
operator.paused:
  en: Paused
  es: En pausa
operator.storage:
  en: Storage
  es: Almacenamiento
operator.accepted:
  en: Events accepted per second
  es: Eventos aceptados por segundo
operator.attempts:
  en: Attempts per second
  es: Intentos por segundo
operator.unhealthy:
  en: Paused and failing endpoints
  es: Endpoints en pausa y con fallos
operator.all_healthy:
  en: None is paused or failing
  es: Ninguno está en pausa ni falla
operator.all_healthy_text:
  en: The latest of every workspace would be listed here.
  es: Aquí aparecerían los más recientes de todos los espacios de trabajo.
operator.since:
  en: Since
  es: Desde
operator.nodes:
  en: Nodes
  es: Nodos
operator.node:
  en: Node
  es: Nodo
operator.owned_shards:
  en: Sends for
  es: Envía para
operator.shards:
  en: "%d shard | %d shards"
  es: "%d partición | %d particiones"
operator.no_nodes:
  en: No node holds a lease
  es: Ningún nodo tiene una concesión
operator.no_nodes_text:
  en: Nothing is sent until one does. Check the nodes' logs and their connection to the database.
  es: No se envía nada hasta que alguno la tenga. Revisa los registros de los nodos y su conexión con la base de datos.
outbox.intro:
  en: Rows of the platform's own database that wait to become events, and those that could not.
  es: Filas de la base de datos de la plataforma que esperan a ser eventos, y las que no pudieron serlo.
outbox.unreachable:
  en: This outbox could not be read.
  es: No se pudo leer este outbox.
outbox.oldest:
  en: Oldest waiting row
  es: Fila en espera más antigua
outbox.rejected:
  en: Refused
  es: Rechazadas
outbox.row:
  en: Row
  es: Fila
outbox.reason:
  en: Why it was refused
  es: Motivo del rechazo
outbox.empty:
  en: No outbox is configured
  es: No hay ningún outbox configurado
outbox.empty_text:
  en: Start the server with --outbox to publish events from the platform's own transactions.
  es: Inicia el servidor con --outbox para publicar eventos desde las transacciones de la plataforma.
workspaces.intro:
  en: Find a customer, and see the panel as one of their members does.
  es: Busca un cliente y mira el panel tal como lo ve uno de sus miembros.
workspaces.search:
  en: Name or ID
  es: Nombre o ID
workspaces.no_match:
  en: Try a part of the workspace's name or ID.
  es: Prueba con una parte del nombre o del ID.
workspaces.empty:
  en: No workspaces yet
  es: Aún no hay espacios de trabajo
workspaces.empty_text:
  en: Create one with PUT /admin/v1/workspaces/{id}.
  es: Crea uno con PUT /admin/v1/workspaces/{id}.
workspace.mode:
  en: Mode
  es: Modo
workspace.live:
  en: Live
  es: Producción
workspace.plan:
  en: Plan
  es: Plan
workspace.members:
  en: Members
  es: Miembros
workspace.members_text:
  en: You get the member's rights for an hour. The workspace's audit log records it.
  es: Tendrás los permisos del miembro durante una hora. Queda en la auditoría del espacio de trabajo.
workspace.inactive:
  en: Inactive
  es: Inactivo
workspace.no_members:
  en: No members
  es: No hay miembros
workspace.no_members_text:
  en: The panel is opened as a member. Add one with PUT /admin/v1/workspaces/{id}/members/{id}.
  es: El panel se abre como un miembro. Añade uno con PUT /admin/v1/workspaces/{id}/members/{id}.
role.owner:
  en: Owner
  es: Propietario
role.admin:
  en: Administrator
  es: Administrador
role.member:
  en: Member
  es: Miembro

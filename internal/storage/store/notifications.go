package store

import (
	"errors"
	"time"

	"github.com/recado-dev/recado/internal/storage/sqldb"
	"github.com/recado-dev/recado/internal/webhook"
)

var pendingNotifications = newTable("notices", "id", "event_id workspace kind details created_at",
	func(n *webhook.PendingNotification) []any {
		return []any{&n.ID, &n.EventID, &n.Workspace, &n.EventType, sqldb.JSON{Value: &n.Details}, &n.CreatedAt}
	})

var notifications = newTable("notifications", "id",
	`event_id workspace member_id kind details created_at read_at mail_due_at mail_attempts`,
	func(n *webhook.Notification) []any {
		return []any{
			&n.ID, &n.EventID, &n.Workspace, &n.MemberID, &n.EventType, sqldb.JSON{Value: &n.Details}, &n.CreatedAt, &n.ReadAt,
			&n.MailDueAt, &n.MailAttempts,
		}
	})

// AddPendingNotifications stores notifications that have yet to be distributed.
func (tx *Tx) AddPendingNotifications(added ...*webhook.PendingNotification) {
	if len(added) > 0 {
		pendingNotifications.insertWithoutKeys(tx, "", added...)
		tx.AfterCommit(tx.store.NotificationAdded.Notify)
	}
}

// ListPendingPriorityNotifications returns a page, by id, of the pending notifications other than delivery.failed.
func (r Reader) ListPendingPriorityNotifications(afterID int64, limit int) ([]*webhook.PendingNotification, error) {
	return pendingNotifications.queryAll(r, "WHERE kind <> 'delivery.failed' AND id > $1 ORDER BY id LIMIT $2",
		afterID, limit)
}

// ListPendingFailureNotifications returns the oldest pending delivery.failed notifications.
func (r Reader) ListPendingFailureNotifications(limit int) ([]*webhook.PendingNotification, error) {
	return pendingNotifications.queryAll(r, "WHERE kind = 'delivery.failed' ORDER BY id LIMIT $1", limit)
}

// DeletePendingNotifications deletes pending notifications that have been distributed.
func (tx *Tx) DeletePendingNotifications(ids []int64) {
	tx.exec(`DELETE FROM notices WHERE id = ANY($1)`, ids)
}

// ListNotificationRecipients returns the members for whom webhook.Member.ReceivesNotifications is true.
func (r Reader) ListNotificationRecipients(workspace int64) ([]*webhook.Member, error) {
	return members.queryAll(r, "WHERE workspace = $1 AND active AND role IN ('owner', 'admin')", workspace)
}

// AddNotifications stores notifications, except those that their recipients already have.
func (tx *Tx) AddNotifications(added ...*webhook.Notification) {
	notifications.insertWithoutKeys(tx, " ON CONFLICT (event_id, member_id) DO NOTHING", added...)
}

// ListNotifications returns a page of one recipient's notifications, newest first.
func (r Reader) ListNotifications(
	workspace int64, memberID string, beforeID int64, limit int,
) ([]*webhook.Notification, error) {
	return notifications.queryAll(r, "WHERE workspace = $1 AND member_id = $2 AND id < $3 ORDER BY id DESC LIMIT $4",
		workspace, memberID, beforeID, limit)
}

// CountUnreadNotifications counts a recipient's unread notifications, up to limit.
func (r Reader) CountUnreadNotifications(workspace int64, memberID string, limit int) (int, error) {
	return sqldb.QueryScalar[int](r.conn, `SELECT count(*)
		FROM (SELECT 1 FROM notifications WHERE workspace = $1 AND member_id = $2 AND read_at IS NULL LIMIT $3) unread`,
		workspace, memberID, limit)
}

// MarkNotificationRead records when a recipient first read a notification, and returns it.
func (tx *Tx) MarkNotificationRead(
	workspace int64, memberID string, id int64, now time.Time,
) (*webhook.Notification, error) {
	const where = "WHERE id = $1 AND workspace = $2 AND member_id = $3"
	tx.exec(`UPDATE notifications SET read_at = $4 `+where+` AND read_at IS NULL`, id, workspace, memberID, now)
	return notifications.queryOne(tx.Reader, where, id, workspace, memberID)
}

// GetNextDueMail returns the notification whose mail has the earliest due time that has passed, or else one that a
// wrong clock has scheduled later than any retry.
func (r Reader) GetNextDueMail(now time.Time) (*webhook.Notification, error) {
	const maxRetryDelay = 2 * time.Hour
	due, err := notifications.queryOne(r, "WHERE mail_due_at <= $1 ORDER BY mail_due_at, id LIMIT 1", now)
	if !errors.Is(err, ErrNotFound) {
		return due, err
	}
	return notifications.queryOne(r, "WHERE mail_due_at > $1 ORDER BY mail_due_at, id LIMIT 1", now.Add(maxRetryDelay))
}

// ClaimMail counts a mail attempt and schedules the next for retryAt, unless another node has claimed this attempt.
func (tx *Tx) ClaimMail(n *webhook.Notification, retryAt time.Time) (claimed bool, err error) {
	count, err := sqldb.Exec(tx.conn, `UPDATE notifications SET mail_attempts = mail_attempts + 1, mail_due_at = $3
		WHERE id = $1 AND mail_attempts = $2 AND mail_due_at IS NOT NULL`, n.ID, n.MailAttempts, retryAt)
	return count > 0, err
}

// FinishMail records that a notification's mail was sent or abandoned.
func (tx *Tx) FinishMail(id int64) {
	tx.exec(`UPDATE notifications SET mail_due_at = NULL WHERE id = $1`, id)
}

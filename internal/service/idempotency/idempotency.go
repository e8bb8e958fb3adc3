// Package idempotency stores the response to a request that has an Idempotency-Key, and replays it for a repeat.
package idempotency

import (
	"bytes"
	"context"
	"fmt"
	"time"

	"github.com/recado-dev/recado/internal/apperror"
	"github.com/recado-dev/recado/internal/service"
	"github.com/recado-dev/recado/internal/service/auth"
	"github.com/recado-dev/recado/internal/storage/store"
	"github.com/recado-dev/recado/internal/webhook"
)

const recordLifetime = 24 * time.Hour

// A caller gets errRecordExists only if the conflicting record expires before it is read.
var errRecordExists = apperror.NewRetryableError(apperror.CodeUnavailable,
	"A concurrent request used that Idempotency-Key; retry after 1s")

// Service is safe for concurrent use.
type Service struct{ service.Dependencies }

// Request is an authorized request that has an idempotency key. A response is replayed only for the same workspace,
// principal, path and key.
type Request struct {
	Caller      *auth.Caller      // on a customer's route
	AdminKey    *webhook.AdminKey // on an admin route
	WorkspaceID string            // the workspace that an admin route is about, if any
	Path        string
	Key         string
	Body        []byte // canonical
}

// RunIdempotent returns the stored response to request, or calls handle and stores its response. An error is not
// stored.
//
// The record commits in one transaction with every write that handle makes under its context, so a change never exists
// without its record. handle must follow the rules of [store.Store.GroupWrites].
func (s *Service) RunIdempotent(
	ctx context.Context, request Request, handle func(context.Context) ([]byte, error),
) (response []byte, isReplay bool, err error) {
	record, err := s.newRecord(ctx, request)
	if err != nil {
		return nil, false, err
	}
	response, isReplay, err = s.findResponse(ctx, record)
	if err != nil || response != nil {
		return response, isReplay, err
	}
	writeErr := s.Store.GroupWrites(ctx, func(ctx context.Context) (err error) {
		response, err = handle(ctx)
		if err != nil {
			return err
		}
		return s.storeResponse(ctx, record, response)
	})
	if writeErr == nil {
		return response, false, nil
	}
	// A concurrent request may have committed first, which can also be why handle failed. Or this request's own commit
	// succeeded, and its acknowledgement was lost.
	response, isReplay, err = s.findResponse(ctx, record)
	if err != nil || response != nil {
		return response, isReplay, err
	}
	return nil, false, writeErr
}

// newRecord returns the record of request, without a response. Stored records depend on the input of both digests.
func (s *Service) newRecord(ctx context.Context, request Request) (*store.IdempotencyRecord, error) {
	computeDigest := func(parts ...any) []byte {
		digest := s.Store.Cipher().NewDigest()
		fmt.Fprintf(digest, "%q", parts)
		return digest.Sum(nil)
	}
	var workspaceKey int64 // deleting the workspace deletes the record
	var principal webhook.Principal
	if request.Caller != nil {
		workspaceKey, principal = request.Caller.Workspace.Key, request.Caller.Permissions.Principal
	} else {
		principal.KeyID = request.AdminKey.ID // Path keeps it distinct from an API key with that id
	}
	if request.WorkspaceID != "" {
		workspace, err := service.GetWorkspace(s.Store.Read(ctx), request.WorkspaceID)
		if err != nil {
			return nil, err
		}
		workspaceKey = workspace.Key
	}
	return &store.IdempotencyRecord{
		ID:          computeDigest(fmt.Sprint(workspaceKey), principal.MemberID, principal.KeyID, request.Path, request.Key),
		Workspace:   workspaceKey,
		RequestHash: computeDigest(request.Body),
	}, nil
}

// findResponse returns the response stored under record.ID, or nil. isReplay is false if record itself was stored.
func (s *Service) findResponse(
	ctx context.Context, record *store.IdempotencyRecord,
) (response []byte, isReplay bool, err error) {
	stored, err := s.Store.Read(ctx).GetIdempotencyRecord(record.ID, s.Clock.Now())
	if err != nil {
		return nil, false, store.IgnoreNotFound(err)
	}
	if !bytes.Equal(stored.RequestHash, record.RequestHash) {
		return nil, false, apperror.NewError(apperror.CodeIdempotencyConflict,
			"That Idempotency-Key was used with another body")
	}
	response, err = s.Store.Cipher().Decrypt(stored.EncryptedResponse, string(record.ID))
	if err != nil {
		return nil, false, fmt.Errorf("decrypt the stored response: %w", err)
	}
	// Each encryption has its own nonce.
	return response, !bytes.Equal(stored.EncryptedResponse, record.EncryptedResponse), nil
}

func (s *Service) storeResponse(ctx context.Context, record *store.IdempotencyRecord, response []byte) error {
	now := s.Clock.Now()
	record.EncryptedResponse = s.Store.Cipher().Encrypt(response, string(record.ID))
	record.ExpiresAt = now.Add(recordLifetime)
	return s.Store.Write(ctx, func(tx *store.Tx) error {
		isInserted, err := tx.InsertIdempotencyRecord(record, now)
		if err == nil && !isInserted {
			return errRecordExists
		}
		return err
	})
}

package admin

import (
	"context"
	"net/http"

	"github.com/recado-dev/recado/internal/api/convert"
	"github.com/recado-dev/recado/internal/api/route"
	"github.com/recado-dev/recado/internal/apperror"
	"github.com/recado-dev/recado/internal/service"
	"github.com/recado-dev/recado/internal/service/auth"
	"github.com/recado-dev/recado/internal/service/workspaces"
	"github.com/recado-dev/recado/internal/webhook"
	"github.com/recado-dev/recado/rest"
)

func (a API) buildKeyRoutes() []route.Route {
	const keysPath = workspacePath + "/keys"
	const keyPath = keysPath + "/{id}"
	s := a.Workspaces
	return route.Group("Keys",
		route.HandlePage(route.New("listKeys", http.MethodGet, keysPath, "List API keys and personal tokens").WithPaging(),
			toKeyResponse, func(r *route.Request) (service.Page[*webhook.APIKey], error) {
				return s.ListKeys(r.Context(), r.WorkspaceID(), r.PageQuery())
			}),
		route.HandleData(
			route.New("createKey", http.MethodPost, keysPath, "Create an API key or a personal token").AsKeyCreation(),
			func(r *route.Request, input rest.KeyInput) (response rest.Key, err error) {
				key, token, err := s.CreateKey(r.Context(), r.WorkspaceID(), toKeyPatch(input))
				if err == nil {
					response = toKeyResponse(r, key)
					response.Token = token
				}
				return response, err
			}),
		route.HandleModel(route.New("getKey", http.MethodGet, keyPath, "Get a key"),
			toKeyResponse, func(r *route.Request, _ route.Empty) (*webhook.APIKey, error) {
				return s.GetKey(r.Context(), r.WorkspaceID(), r.ID())
			}),
		route.HandleModel(
			route.New("putKey", http.MethodPut, keyPath, "Update a key, or record one that the platform manages").
				WithErrors(apperror.CodeConflict),
			toKeyResponse, func(r *route.Request, input rest.KeyInput) (*webhook.APIKey, error) {
				return s.PutKey(r.Context(), r.WorkspaceID(), r.ID(), toKeyPatch(input))
			}),
		route.HandleNoContent(route.New("deleteKey", http.MethodDelete, keyPath, "Revoke a key"),
			func(r *route.Request) error { return s.DeleteKey(r.Context(), r.WorkspaceID(), r.ID()) }),
	)
}

func toKeyPatch(input rest.KeyInput) workspaces.KeyPatch {
	return workspaces.KeyPatch{
		Name: convert.ToPatchField(input.Name), Scopes: input.Scopes, Restricted: input.RestrictedVisibility,
		ExpiresAt: convert.ToTime(convert.ToPatchField(input.ExpiresAt)), MemberID: input.MemberID,
	}
}

func toKeyResponse(r *route.Request, k *webhook.APIKey) rest.Key {
	return rest.Key{
		ID: k.ID, WorkspaceID: r.WorkspaceID(), Name: convert.NilIfZero(k.Name), Scopes: k.Scopes,
		RestrictedVisibility: k.Restricted, ExpiresAt: rest.TimeOrNil(k.ExpiresAt),
		MemberID: convert.NilIfZero(k.MemberID), CreatedAt: rest.Time{Time: k.CreatedAt},
	}
}

func (a API) buildAdminKeyRoutes() []route.Route {
	const keysPath = "/admin/v1/admin-keys"
	const keyPath = keysPath + "/{id}"
	s := a.Auth
	return route.Group("Admin keys",
		route.HandlePage(route.New("listAdminKeys", http.MethodGet, keysPath, "List stored admin keys").WithPaging(),
			toAdminKeyResponse, func(r *route.Request) (service.Page[*webhook.AdminKey], error) {
				return s.ListAdminKeys(r.Context(), r.PageQuery())
			}),
		route.HandleData(route.New("createAdminKey", http.MethodPost, keysPath, "Create an admin key").AsKeyCreation(),
			func(r *route.Request, input rest.AdminKeyInput) (rest.AdminKey, error) {
				return CreateAdminKey(r.Context(), s, input)
			}),
		route.HandleModel(route.New("getAdminKey", http.MethodGet, keyPath, "Get an admin key"),
			toAdminKeyResponse, func(r *route.Request, _ route.Empty) (*webhook.AdminKey, error) {
				return s.GetAdminKey(r.Context(), r.ID())
			}),
		route.HandleNoContent(route.New("deleteAdminKey", http.MethodDelete, keyPath, "Revoke an admin key"),
			func(r *route.Request) error { return s.DeleteAdminKey(r.Context(), r.ID()) }),
	)
}

// CreateAdminKey serves the route and the command of that name. The response has the token.
func CreateAdminKey(
	ctx context.Context, s *auth.Service, input rest.AdminKeyInput,
) (response rest.AdminKey, err error) {
	key, token, err := s.CreateAdminKey(ctx, input.Name, input.PublishOnly)
	if err == nil {
		response = toAdminKeyResponse(nil, key)
		response.Token = token
	}
	return response, err
}

func toAdminKeyResponse(_ *route.Request, k *webhook.AdminKey) rest.AdminKey {
	return rest.AdminKey{
		ID: k.ID, Name: convert.NilIfZero(k.Name), PublishOnly: k.PublishOnly, CreatedAt: rest.Time{Time: k.CreatedAt},
	}
}

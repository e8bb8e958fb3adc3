package admin

import (
	"net/http"
	"net/netip"

	"github.com/recado-dev/recado/internal/api/convert"
	"github.com/recado-dev/recado/internal/api/route"
	"github.com/recado-dev/recado/internal/apperror"
	"github.com/recado-dev/recado/internal/service"
	"github.com/recado-dev/recado/internal/service/workspaces"
	"github.com/recado-dev/recado/internal/webhook"
	"github.com/recado-dev/recado/rest"
)

const workspacePath = "/admin/v1/workspaces/{ws}"

func (a API) buildWorkspaceRoutes() []route.Route {
	s := a.Workspaces
	return route.Group("Workspaces",
		route.HandlePage(route.New("listWorkspaces", http.MethodGet, "/admin/v1/workspaces", "List workspaces").WithPaging(),
			toWorkspaceResponse, func(r *route.Request) (service.Page[*webhook.Workspace], error) {
				return s.List(r.Context(), r.PageQuery())
			}),
		route.HandleModel(route.New("getWorkspace", http.MethodGet, workspacePath, "Get a workspace"),
			toWorkspaceResponse, func(r *route.Request, _ route.Empty) (*webhook.Workspace, error) {
				return s.Get(r.Context(), r.WorkspaceID())
			}),
		route.HandleModel(
			route.New("putWorkspace", http.MethodPut, workspacePath, "Create or update a workspace").
				WithErrors(apperror.CodeConflict),
			toWorkspaceResponse, func(r *route.Request, input rest.WorkspaceInput) (*webhook.Workspace, error) {
				return s.Put(r.Context(), r.WorkspaceID(), workspaces.Patch{
					Name: convert.ToPatchField(input.Name), Plan: convert.ToPatchField(input.Plan), Livemode: input.Livemode,
					MaxSubscriptions: input.MaxSubscriptions, AllowNetworks: input.AllowNetworks, AllowHTTP: input.AllowHTTP,
				})
			}),
		route.HandleNoContent(
			route.New("deleteWorkspace", http.MethodDelete, workspacePath, "Delete a workspace and all of its data").
				WithErrors(apperror.CodeConflict),
			func(r *route.Request) error { return s.Delete(r.Context(), r.WorkspaceID()) }),
		route.HandleData(
			route.New("eraseResource", http.MethodPost, workspacePath+"/erase", "Erase the data of one resource's events").
				WithStatus(http.StatusAccepted),
			func(r *route.Request, input rest.EraseInput) (rest.Erased, error) {
				eventCount, err := s.EraseResource(r.Context(), r.WorkspaceID(), input.Resource.Type, input.Resource.ID)
				return rest.Erased{Events: eventCount}, err
			}),
	)
}

func toWorkspaceResponse(_ *route.Request, w *webhook.Workspace) rest.Workspace {
	return rest.Workspace{
		ID: w.ID, Name: convert.NilIfZero(w.Name), Livemode: w.Livemode, Plan: convert.NilIfZero(w.Plan),
		MaxSubscriptions: w.MaxSubscriptions, AllowNetworks: service.MapSlice(w.AllowNetworks, netip.Prefix.String),
		AllowHTTP: w.AllowHTTP, CreatedAt: rest.Time{Time: w.CreatedAt}, UpdatedAt: rest.Time{Time: w.UpdatedAt},
	}
}

func (a API) buildMemberRoutes() []route.Route {
	const membersPath = workspacePath + "/members"
	const memberPath = membersPath + "/{id}"
	s := a.Workspaces
	return route.Group("Members",
		route.HandlePage(route.New("listMembers", http.MethodGet, membersPath, "List members").WithPaging(),
			toMemberResponse, func(r *route.Request) (service.Page[*webhook.Member], error) {
				return s.ListMembers(r.Context(), r.WorkspaceID(), r.PageQuery())
			}),
		route.HandleModel(route.New("getMember", http.MethodGet, memberPath, "Get a member"),
			toMemberResponse, func(r *route.Request, _ route.Empty) (*webhook.Member, error) {
				return s.GetMember(r.Context(), r.WorkspaceID(), r.ID())
			}),
		route.HandleModel(route.New("putMember", http.MethodPut, memberPath, "Create or update a member"),
			toMemberResponse, func(r *route.Request, input rest.MemberInput) (*webhook.Member, error) {
				return s.PutMember(r.Context(), r.WorkspaceID(), r.ID(), workspaces.MemberPatch{
					Name: convert.ToPatchField(input.Name), Email: convert.ToPatchField(input.Email),
					Locale: convert.ToPatchField(input.Locale), Role: input.Role, Scopes: input.Scopes,
					Restricted: input.RestrictedVisibility, Active: input.Active,
				})
			}),
		route.HandleNoContent(
			route.New("deleteMember", http.MethodDelete, memberPath, "Remove a member and their personal tokens"),
			func(r *route.Request) error { return s.DeleteMember(r.Context(), r.WorkspaceID(), r.ID()) }),
		route.HandleData(
			route.New("createPortalLink", http.MethodPost, memberPath+"/portal-link",
				"Create a link that signs a member in to the panel: single use, 5 minutes").
				WithStatus(http.StatusCreated).WithErrors(apperror.CodeConflict),
			func(r *route.Request, _ route.Empty) (link rest.PortalLink, err error) {
				link.URL, link.ExpiresAt.Time, err = a.Auth.CreatePortalLink(r.Context(), r.WorkspaceID(), r.ID())
				return link, err
			}),
	)
}

func toMemberResponse(r *route.Request, m *webhook.Member) rest.Member {
	return rest.Member{
		ID: m.ID, WorkspaceID: r.WorkspaceID(), Name: convert.NilIfZero(m.Name), Email: convert.NilIfZero(m.Email),
		Locale: convert.NilIfZero(m.Locale), Role: m.Role, Scopes: m.Scopes, RestrictedVisibility: m.Restricted,
		Active: m.Active, CreatedAt: rest.Time{Time: m.CreatedAt}, UpdatedAt: rest.Time{Time: m.UpdatedAt},
	}
}

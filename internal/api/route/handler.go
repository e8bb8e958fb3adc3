package route

import (
	"bytes"
	"net/http"
	"reflect"

	"github.com/recado-dev/recado/internal/service"
	"github.com/recado-dev/recado/internal/strictjson"
	"github.com/recado-dev/recado/rest"
)

// Handle sets a handler whose result is the whole response. An empty body decodes as {}.
func Handle[In, Out any](r Route, handle func(*Request, In) (Out, error)) Route {
	r.RequestType, r.ResponseType = reflect.TypeFor[In](), reflect.TypeFor[Out]()
	filter := newReadOnlyFilter(&r)
	r.Handle = func(request *Request) (any, error) {
		var input In
		if len(bytes.TrimSpace(request.RawBody)) == 0 {
			return handle(request, input)
		}
		body, err := filter.removeFields(request)
		if err != nil {
			return nil, err
		}
		if err := strictjson.Unmarshal(body, &input); err != nil {
			return nil, err
		}
		return handle(request, input)
	}
	return r
}

// HandleData sets a handler whose result is sent as {"data": ...}.
func HandleData[In, Out any](r Route, handle func(*Request, In) (Out, error)) Route {
	return Handle(r, func(request *Request, input In) (rest.Response[Out], error) {
		data, err := handle(request, input)
		return rest.Response[Out]{Data: data}, err
	})
}

// HandlePage sets a handler that returns a page of models, which toResponse converts.
func HandlePage[Model, Out any](
	r Route, toResponse func(*Request, Model) Out, list func(*Request) (service.Page[Model], error),
) Route {
	return Handle(r, func(request *Request, _ Empty) (rest.Page[Out], error) {
		page, err := list(request)
		if err != nil {
			return rest.Page[Out]{}, err
		}
		meta := rest.Meta{Pagination: rest.Pagination{Limit: request.PageQuery().PageSize(), NextCursor: page.NextCursor}}
		if findParameter(r.Query, "offset") != nil {
			meta.Offset = new(GetParameter[int](request, "offset"))
		}
		return rest.Page[Out]{Data: ConvertAll(request, page.Items, toResponse), Meta: meta}, nil
	})
}

// HandleModel is HandleData for a handler that returns a model, which toResponse converts.
func HandleModel[In, Model, Out any](
	r Route, toResponse func(*Request, Model) Out, handle func(*Request, In) (Model, error),
) Route {
	return HandleData(r, Convert(toResponse, handle))
}

// Convert returns a handler that passes a successful result of handle through toResponse.
func Convert[In, Model, Out any](
	toResponse func(*Request, Model) Out, handle func(*Request, In) (Model, error),
) func(*Request, In) (Out, error) {
	return func(request *Request, input In) (response Out, err error) {
		model, err := handle(request, input)
		if err != nil {
			return response, err
		}
		return toResponse(request, model), nil
	}
}

// ConvertAll returns the response for each model.
func ConvertAll[Model, Out any](r *Request, models []Model, toResponse func(*Request, Model) Out) []Out {
	return service.MapSlice(models, func(model Model) Out { return toResponse(r, model) })
}

// HandleNoContent sets a handler whose success is a 204.
func HandleNoContent(r Route, handle func(*Request) error) Route {
	return Handle(r.WithStatus(http.StatusNoContent), func(request *Request, _ Empty) (Empty, error) {
		return Empty{}, handle(request)
	})
}

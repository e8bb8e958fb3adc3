package rest

// Response wraps every successful response of /admin/v1 and /api/v1.
type Response[T any] struct {
	Data T `json:"data"`
}

// Page is one page of a list. It may be short, or even empty, and still have a next cursor.
type Page[T any] struct {
	Data []T  `json:"data"`
	Meta Meta `json:"meta"`
}

// Meta is the position of a page in its list.
type Meta struct {
	Pagination Pagination `json:"pagination"`
	Offset     *int       `json:"offset,omitzero" doc:"The requested offset, on lists that accept one."`
}

// Pagination holds the page size and the cursor of the next page.
type Pagination struct {
	Limit      int    `json:"limit"`
	NextCursor string `json:"next_cursor,omitzero" doc:"Absent on the last page."`
}

// ErrorResponse is the body of every error response.
type ErrorResponse struct {
	Error Error `json:"error"`
}

// Error describes why a request failed.
type Error struct {
	Code      string        `json:"code"`
	Message   string        `json:"message"`
	Details   *ErrorDetails `json:"details,omitzero"`
	RequestID string        `json:"requestId" doc:"Also in the X-Request-Id header and in the server's log."`
}

// ErrorDetails lists the issues in a request's body or query.
type ErrorDetails struct {
	Body  []Issue `json:"body,omitzero"`
	Query []Issue `json:"query,omitzero"`
}

// Issue is one error in one field.
type Issue struct {
	Path    string `json:"path" doc:"The field, such as events.0; empty for the body as a whole."`
	Message string `json:"message"`
	Code    string `json:"code"`
}

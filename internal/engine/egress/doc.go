// Package egress is the only HTTP client that connects to receivers.
//
// It prevents server-side request forgery (SSRF): [NetworkPolicy.ClassifyAddress] checks every address before it is
// dialled, so no connection goes to an address that is neither public nor allowed by the operator.
//
// It also separates a receiver's failure, which counts as an attempt, from an [ErrLocalFailure], which does not.
package egress

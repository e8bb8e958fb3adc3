package webhook

// State is a subscription's status as the APIs, the panel and the command line show it.
type State string

// The subscription states. The store counts StatePaused and StateFailing with the same conditions in SQL.
const (
	StateDisabled State = "disabled" // by a user
	StatePaused   State = "paused"   // by its policy
	StateFailing  State = "failing"  // its last attempt failed
	StateActive   State = "active"
)

// DeriveState returns the first state that applies.
func DeriveState(isEnabled, isPaused, isFailing bool) State {
	switch {
	case !isEnabled:
		return StateDisabled
	case isPaused:
		return StatePaused
	case isFailing:
		return StateFailing
	default:
		return StateActive
	}
}

// CurrentSkipReason returns why new deliveries are skipped, or "" if they are sent.
func (s *Subscription) CurrentSkipReason() SkipReason {
	switch DeriveState(s.Enabled, s.IsPaused(), false) {
	case StateDisabled:
		return SkipDisabled
	case StatePaused:
		return SkipPaused
	default:
		return ""
	}
}

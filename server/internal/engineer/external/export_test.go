package external

import "time"

func (h *Hub) SetCallLimit(limit time.Duration) { h.callLimit = limit }

package ucentral

// IntervalsChanged has the device's intervals read anew, after a change that was not the controller's.
func (c *Client) IntervalsChanged() {
	c.mu.Lock()
	current := c.current
	c.mu.Unlock()
	if current != nil {
		current.readIntervals()
	}
}

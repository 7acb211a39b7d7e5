package incident

import (
	"fmt"
	"slices"

	"google.golang.org/protobuf/proto"

	pb "github.com/patchlane/patchlane/gen/go/patchlane/v1"
)

// SandboxCreated adds a sandbox to the incident, once.
func (c *Change) SandboxCreated(box *pb.Sandbox) {
	if c.sandbox(box.GetId()) != nil {
		return
	}
	c.Incident.Sandboxes = append(c.Incident.Sandboxes, proto.CloneOf(box))
	c.Emit(&pb.Event{
		Time:    box.GetCreateTime(),
		Summary: fmt.Sprintf("Sandbox ready: %s (%s)", box.GetRole(), box.GetBackend()),
		Detail:  &pb.Event_SandboxCreated{SandboxCreated: box},
	})
}

// CommandRan counts a command against its sandbox.
func (c *Change) CommandRan(sandboxID string) {
	if box := c.sandbox(sandboxID); box != nil {
		box.Commands++
	}
}

// SandboxDestroyed records a confirmed removal, once.
func (c *Change) SandboxDestroyed(id string) {
	box := c.sandbox(id)
	if box == nil || box.GetDestroyTime() != nil {
		return
	}
	box.DestroyTime = c.Now
	c.Emit(&pb.Event{
		Summary: "Sandbox destroyed: " + box.GetRole(),
		Detail:  &pb.Event_SandboxDestroyed{SandboxDestroyed: box},
	})
}

func (c *Change) sandbox(id string) *pb.Sandbox {
	for _, box := range slices.Backward(c.Incident.GetSandboxes()) {
		if box.GetId() == id {
			return box
		}
	}
	return nil
}

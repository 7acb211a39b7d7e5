import type { Event } from "@patchlane/client/event";
import type { Sandbox } from "@patchlane/client/sandbox";
import { useMemo, useState } from "react";
import { count, elapsed, ms } from "../lib/format";
import { Badge } from "../ui/Badges";
import { Card, Facts } from "../ui/Card";

const shownAtFirst = 8;

export function Sandboxes({ sandboxes, events, now }: { sandboxes: Sandbox[]; events: readonly Event[]; now: number }) {
  const [all, setAll] = useState(false);
  const commands = useMemo(
    () => Map.groupBy(events, ({ detail }) => (detail.case === "commandRan" ? detail.value.sandboxId : "")),
    [events],
  );
  if (sandboxes.length === 0) return null;
  const running = sandboxes.filter((sandbox) => !sandbox.destroyTime);
  const ordered = [...running, ...sandboxes.filter((sandbox) => sandbox.destroyTime)];
  return (
    <Card title="Sandboxes" aside={`${sandboxes.length} used, ${running.length || "none"} running`}>
      <ul className="body sandboxes">
        {(all ? ordered : ordered.slice(0, shownAtFirst)).map((sandbox) => (
          <li key={sandbox.id}>
            <h3>
              {sandbox.role}
              <Badge tone={sandbox.destroyTime ? "plain" : "busy"}>
                {sandbox.destroyTime ? "destroyed" : "running"}
              </Badge>
            </h3>
            <Facts
              rows={{
                ID: <code>{sandbox.id}</code>,
                Uptime: `${elapsed((ms(sandbox.destroyTime) || now) - ms(sandbox.createTime))}, ${count(Math.max(sandbox.commands, commands.get(sandbox.id)?.length ?? 0), "command")}`,
                Backend: sandbox.backend,
                Network: sandbox.network,
                Limits: sandbox.limits,
              }}
            />
          </li>
        ))}
      </ul>
      {!all && sandboxes.length > shownAtFirst && (
        <button className="more" onClick={() => setAll(true)}>
          Show all {sandboxes.length}
        </button>
      )}
    </Card>
  );
}

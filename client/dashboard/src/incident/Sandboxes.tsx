import type { Event } from "@patchlane/client/event";
import type { Sandbox } from "@patchlane/client/sandbox";
import { useMemo, useState } from "react";
import { count, elapsed, ms } from "../lib/format";
import { Badge } from "../ui/Badges";
import { Card, Facts } from "../ui/Card";

const shownAtFirst = 12;

const confinement = ({ backend, limits }: Sandbox) => `${backend}, with ${limits}`;

export function Sandboxes({ sandboxes, events, now }: { sandboxes: Sandbox[]; events: readonly Event[]; now: number }) {
  const [all, setAll] = useState(false);
  const commands = useMemo(
    () => Map.groupBy(events, ({ detail }) => (detail.case === "commandRan" ? detail.value.sandboxId : "")),
    [events],
  );
  if (sandboxes.length === 0) return null;
  const confinements = new Set(sandboxes.map(confinement));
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
                Network: sandbox.network,
                Limits: confinements.size > 1 && confinement(sandbox),
              }}
            />
          </li>
        ))}
      </ul>
      {confinements.size === 1 && <p className="footnote">Each ran in {[...confinements]}.</p>}
      {!all && sandboxes.length > shownAtFirst && (
        <button className="more" onClick={() => setAll(true)}>
          Show all {sandboxes.length}
        </button>
      )}
    </Card>
  );
}

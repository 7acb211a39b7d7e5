import type { Transaction } from "@patchlane/client/finding";
import type { Incident } from "@patchlane/client/incident";
import { useState } from "react";
import { count, dateTime, dollars, number, visible } from "../lib/format";
import { Card, Digest, Table } from "../ui/Card";

export function Reversals({ incident: { finding, impact } }: { incident: Incident }) {
  if (!impact) return null;
  return (
    <>
      {impact.unreviewed.length > 0 && (
        <Card
          title="Not yet reviewed"
          className="attention"
          aside="reported after the approval, so the fix may not be deployed"
        >
          <Transfers name="Transfers not yet reviewed" all={impact.unreviewed} />
        </Card>
      )}
      {finding && finding.transactions.length > 0 && (
        <Card
          title="To reverse"
          aside={
            <>
              {dollars(impact.amountCents)} in {count(impact.transactions, "transfer")}{" "}
              <Digest value={impact.reversalsSha256} />
            </>
          }
        >
          <ByCustomer all={finding.transactions} />
          <Transfers name="Transfers to reverse" all={finding.transactions} />
        </Card>
      )}
    </>
  );
}

const mostCustomers = 6;

function ByCustomer({ all }: { all: Transaction[] }) {
  const losses = [...Map.groupBy(all, (transfer) => transfer.customerId)]
    .map(([customer, transfers]) => ({
      customer,
      transfers,
      cents: transfers.reduce((sum, t) => sum + t.amountCents, 0n),
    }))
    .sort((a, b) => Number(b.cents - a.cents));
  return (
    <ul className="body losses" aria-label="The largest losses by customer">
      {losses.slice(0, mostCustomers).map(({ customer, transfers, cents }) => (
        <li key={customer}>
          <b>{dollars(cents)}</b>
          <small>
            {visible(customer) || "no customer named"} · {count(transfers.length, "transfer")}
          </small>
        </li>
      ))}
    </ul>
  );
}

function Transfers({ name, all }: { name: string; all: Transaction[] }) {
  const [shown, setShown] = useState(15);
  return (
    <>
      <Table name={name} columns={["Transfer", "Customer", ">Amount", "From → to", ">Time"]}>
        {all.slice(0, shown).map((transfer) => (
          <tr key={transfer.id} title={[transfer.reason, transfer.idempotencyKey].filter(Boolean).join(" · ")}>
            <td className="mono">{visible(transfer.id)}</td>
            <td>{visible(transfer.customerId)}</td>
            <td className="numeric">{dollars(transfer.amountCents)}</td>
            <td className="muted">{visible(`${transfer.fromAccount} → ${transfer.toAccount}`)}</td>
            <td className="numeric muted">{dateTime(transfer.time)}</td>
          </tr>
        ))}
      </Table>
      {all.length > shown && (
        <button className="more" onClick={() => setShown(shown + 200)}>
          Show more ({number(all.length - shown)} left)
        </button>
      )}
    </>
  );
}

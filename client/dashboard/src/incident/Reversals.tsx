import type { Money, Transaction } from "@patchlane/client/finding";
import type { Incident } from "@patchlane/client/incident";
import { useState } from "react";
import { amountOf, count, dateTime, money, moneys, number, visible } from "../lib/format";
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
          <Transfers name="Transfers not yet reviewed" all={impact.unreviewed} totals={impact.unreviewedTotals} />
        </Card>
      )}
      {finding && finding.transactions.length > 0 && (
        <Card
          title="To reverse"
          aside={
            <>
              {moneys(impact.totals)} in {count(impact.transactions, "transfer")}{" "}
              <Digest value={impact.reversalsSha256} />
            </>
          }
        >
          <ByCustomer all={finding.transactions} totals={impact.totals} />
          <Transfers name="Transfers to reverse" all={finding.transactions} totals={impact.totals} />
        </Card>
      )}
    </>
  );
}

const mostCustomers = 6;

/** Losses in different currencies cannot be ranked against each other, so each currency has its own order. */
function ByCustomer({ all, totals }: { all: Transaction[]; totals: Money[] }) {
  const losses = totals.flatMap((total) => {
    const inCurrency = all.filter((transfer) => amountOf(transfer, totals).currency === total.currency);
    return [...Map.groupBy(inCurrency, (transfer) => transfer.customerId)]
      .map(([customer, transfers]) => ({
        customer,
        transfers,
        lost: { ...total, minorUnits: transfers.reduce((sum, t) => sum + t.amountCents, 0n) },
      }))
      .sort((a, b) => Number(b.lost.minorUnits - a.lost.minorUnits))
      .slice(0, Math.ceil(mostCustomers / totals.length));
  });
  return (
    <ul className="body losses" aria-label="The largest losses by customer">
      {losses.map(({ customer, transfers, lost }) => (
        <li key={`${lost.currency} ${customer}`}>
          <b>{money(lost)}</b>
          <small>
            {visible(customer) || "no customer named"} · {count(transfers.length, "transfer")}
          </small>
        </li>
      ))}
    </ul>
  );
}

function Transfers({ name, all, totals }: { name: string; all: Transaction[]; totals: Money[] }) {
  const [shown, setShown] = useState(15);
  return (
    <>
      <Table name={name} columns={["Transfer", "Customer", ">Amount", "From → to", ">Time"]}>
        {all.slice(0, shown).map((transfer, place) => (
          <tr key={place} title={[transfer.reason, transfer.idempotencyKey].filter(Boolean).join(" · ")}>
            <td className="mono">
              {visible(transfer.id)} {transfer.sharesId && <small>(shared id)</small>}
            </td>
            <td>{visible(transfer.customerId)}</td>
            <td className="numeric">{money(amountOf(transfer, totals))}</td>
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

import type { Diagnosis, Finding } from '@podpath/api/types';
import type { ReactNode } from 'react';
import { Confidence, Evidence, Fix, RuleLink } from '../finding/parts.tsx';
import { count, someOf } from '../lib/words.ts';
import { Badge, toneOf } from '../ui/badge.tsx';
import { CodeBlock } from '../ui/copy.tsx';
import { Card, Prose } from '../ui/layout.tsx';

const MOST_ITEMS = 100;

function Account({
  title,
  open,
  items,
}: {
  title: string;
  open?: boolean;
  items: [lead: string, text: string][];
}): ReactNode {
  if (items.length === 0) return null;
  return (
    <details className="card gaps" open={open}>
      <summary>
        {count(items.length, 'thing')} {title}
      </summary>
      <ul className="evidence">
        {items.slice(0, MOST_ITEMS).map(([lead, text], index) => (
          <li key={index}>
            <b>{lead}</b>: <Prose text={text} />
          </li>
        ))}
        {items.length > MOST_ITEMS && <li>and {items.length - MOST_ITEMS} more</li>}
      </ul>
    </details>
  );
}

function placeOf({ source, line }: { source: string; line?: number }): string {
  const path = source.replace(/^input(?:\/|$)/, '');
  return [path, line && `line ${line}`].filter(Boolean).join(', ') || 'the input';
}

/** It belongs to no cluster, so it has no incident to open and cannot be accepted. */
function Cause({ finding }: { finding: Finding }): ReactNode {
  return (
    <article className={`card finding ${toneOf(finding.severity)}`}>
      <div className="row">
        <Badge state={finding.severity} />
        <Confidence finding={finding} />
        <RuleLink finding={finding} />
      </div>
      <h2>
        <Prose text={finding.summary} />
      </h2>
      <Evidence finding={finding} />
      <Fix finding={finding} />
    </article>
  );
}

function Errands({ errands }: { errands: Diagnosis['toSettle'] }): ReactNode {
  if (errands.length === 0) return null;
  return (
    <Card title="To settle it, add these with their prompts and output">
      {errands.map(({ nodes, commands }) => {
        const place = nodes ? `On ${someOf(nodes)}, as root` : 'With kubectl';
        return (
          <div className="stack" key={place}>
            <b>{place}</b>
            <CodeBlock text={commands.join('\n')} what={`the commands: ${place}`} />
          </div>
        );
      })}
    </Card>
  );
}

export function Result({ diagnosis }: { diagnosis: Diagnosis }): ReactNode {
  const { status, findings, notChecked, toSettle, input } = diagnosis;
  return (
    <>
      {(status === 'healthy' || status === 'unknown') && (
        <div className={`card finding ${toneOf(status)}`}>
          <h2>{status === 'healthy' ? 'Pod networking works' : 'There are too few facts to tell'}</h2>
        </div>
      )}
      {findings.map((finding) => (
        <Cause key={`${finding.rule} ${finding.summary}`} finding={finding} />
      ))}
      <Errands errands={toSettle} />
      <Account
        title="read"
        items={input.read.map((item) => [placeOf(item), `${item.what} (${item.node ?? 'Kubernetes'})`])}
      />
      <Account title="passed over" open items={input.passedOver.map((item) => [placeOf(item), item.reason])} />
      <Account
        title="that podpath could not check"
        items={notChecked.map(({ what, nodes, reason }) => [
          nodes.length > 0 ? `${what} on ${someOf(nodes)}` : what,
          reason,
        ])}
      />
    </>
  );
}

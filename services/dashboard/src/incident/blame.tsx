import type { Incident, StateChange, Upgrade } from '@podpath/api/types';
import type { ReactNode } from 'react';
import { someOf } from '../lib/words.ts';
import { Card, Prose } from '../ui/layout.tsx';
import { AllNames } from '../ui/names.tsx';
import { When } from '../ui/time.tsx';

export function Versions({ upgrade }: { upgrade: Upgrade }): ReactNode {
  return (
    <dl className="pairs versions">
      {upgrade.changes.map(({ component, from, to }) => (
        <div key={`${component} ${from} ${to}`}>
          <dt>{component}</dt>
          <dd>
            <del>{from}</del> → <ins>{to}</ins>
          </dd>
        </div>
      ))}
    </dl>
  );
}

export function ChangeText({ change: { node, text } }: { change: StateChange }): ReactNode {
  return (
    <>
      {node && !text.includes(node) && <b>{node}: </b>}
      <Prose text={text} />
    </>
  );
}

/** What history says: the upgrade that is to blame and its diff, or else the last change that bears on the fault. */
export function Blame({ incident: { upgrade, changes } }: { incident: Incident }): ReactNode {
  if (!upgrade && changes.length === 0) return null;
  return (
    <Card title={upgrade ? 'The upgrade that did it' : 'No upgrade is to blame. The last change'}>
      {upgrade && (
        <>
          <p>
            It reached {someOf(upgrade.nodes)}, starting <When time={upgrade.startedAt} />.
          </p>
          <AllNames names={upgrade.nodes} what="upgraded nodes" />
          <Versions upgrade={upgrade} />
          {changes.length > 0 && <h3>What changed with it</h3>}
        </>
      )}
      <ul className="evidence">
        {changes.map((change) => (
          <li key={`${change.at} ${change.node} ${change.text}`}>
            <ChangeText change={change} />{' '}
            {!upgrade && (
              <span className="muted">
                <When time={change.at} />
              </span>
            )}
          </li>
        ))}
      </ul>
    </Card>
  );
}

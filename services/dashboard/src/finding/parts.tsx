// The parts of a finding, as both a cluster's page and an incident's show them.
import type { Finding, FixStep, UsualCheck } from '@podpath/api/types';
import { BookOpen } from 'lucide-react';
import type { ReactNode } from 'react';
import { someOf } from '../lib/words.ts';
import { CodeBlock } from '../ui/copy.tsx';
import { Prose } from '../ui/layout.tsx';
import { AllNames } from '../ui/names.tsx';

const MOST_NAMES = 12;
const CERTAINTY = { confirmed: '●●●', likely: '●●○', possible: '●○○' };
const PURPOSES = { now: 'Now', lasting: 'For good', investigate: 'Find out' };
const USUAL_CHECK: UsualCheck = "The failing probes pass: see the cluster's health, or diagnose a new capture.";

export function Confidence({ finding }: { finding: Finding }): ReactNode {
  return (
    <span className="badge plain">
      <span className="meter" aria-hidden>
        {CERTAINTY[finding.confidence]}
      </span>
      {finding.confidence}
    </span>
  );
}

export function RuleLink({ finding }: { finding: Finding }): ReactNode {
  return (
    <a className="rule-link" href={finding.docs}>
      <BookOpen />
      <code>{finding.rule}</code>
    </a>
  );
}

export function Evidence({ finding: { evidence, toConfirm } }: { finding: Finding }): ReactNode {
  return (
    <>
      <ul className="evidence">
        {evidence.map(({ node, text }) => (
          <li key={`${node} ${text}`}>
            {node && !text.includes(node) && <b>{node}: </b>}
            <Prose text={text} />
          </li>
        ))}
      </ul>
      {toConfirm && (
        <p className="notice note">
          <span>
            <b>To confirm:</b> <Prose text={toConfirm} />
          </span>
        </p>
      )}
    </>
  );
}

function placeOf({ runOn, nodes }: FixStep): string {
  if (runOn === 'nodes') return `on ${nodes?.length ? someOf(nodes, MOST_NAMES) : 'each node'}`;
  return runOn === 'kubectl' ? 'with kubectl' : 'by hand';
}

function Step({ step, next }: { step: FixStep; next: FixStep | undefined }): ReactNode {
  const { purpose, title, commands, disruption, verify, undo, alternative } = step;
  return (
    <li>
      <p>
        <b>
          {alternative && 'Or instead: '}
          <Prose text={title} />
        </b>{' '}
        <span className={`chip ${purpose}`}>{PURPOSES[purpose]}</span> <span className="muted">{placeOf(step)}</span>
      </p>
      <AllNames names={step.nodes ?? []} what="nodes of this step" beyond={MOST_NAMES} />
      {commands.length > 0 && <CodeBlock text={commands.join('\n')} what={`the commands: ${title}`} />}
      <dl className="pairs">
        <dt>Disrupts</dt>
        <dd>
          <Prose text={disruption} />
        </dd>
        {/* Steps that work together are checked once, after the last of them. */}
        {verify !== USUAL_CHECK && (verify !== next?.verify || purpose !== next.purpose) && (
          <>
            <dt>Check</dt>
            <dd>
              <Prose text={verify} />
            </dd>
          </>
        )}
      </dl>
      {undo && undo.length > 0 && (
        <details>
          <summary>Undo</summary>
          <CodeBlock text={undo.join('\n')} what={`the commands that undo: ${title}`} />
        </details>
      )}
    </li>
  );
}

export function Fix({ finding: { fix } }: { finding: Finding }): ReactNode {
  if (fix.length === 0) return <p className="muted">There is nothing to run.</p>;
  return (
    <>
      <ol className="steps">
        {fix.map((step, index) => (
          <Step key={`${step.title} ${step.nodes}`} step={step} next={fix[index + 1]} />
        ))}
      </ol>
      {fix.some(({ verify }) => verify === USUAL_CHECK) && (
        <p className="usual-check">
          <b>Check:</b> {USUAL_CHECK}
        </p>
      )}
    </>
  );
}

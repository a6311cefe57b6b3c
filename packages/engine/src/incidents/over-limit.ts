// A cluster that the service cannot take in is not judged. Its owner hears of that through an incident like any other,
// and its other incidents stay as they are, because nothing shows that they are over.
import type { OverLimit } from '@podpath/snapshot/wire';
import { diagnose } from '../diagnosis/diagnose.ts';
import { worstFirst } from '../diagnosis/findings.ts';
import type { Diagnosis } from '../finding.ts';
import { serviceLimitReached } from '../rules/general/service-limit-reached.ts';
import type { OpenIncident, Transition } from './incident.ts';

export const OVER_LIMIT_RULE = serviceLimitReached.id;

export function evaluateOverLimit(
  at: number,
  overLimit: OverLimit,
  open: readonly OpenIncident[],
): { diagnosis: Diagnosis; transitions: Transition[] } {
  const { findings } = diagnose({ at, nodes: new Map(), overLimit });
  const own = open.find(({ finding }) => finding.rule === OVER_LIMIT_RULE);
  const transitions = findings.flatMap((finding): Transition[] => {
    const next = { finding, tracking: { paths: [], onsets: [] } };
    if (!own) return [{ type: 'opened', ...next }];
    if (own.finding.evidence[0]?.text === overLimit.reason) return [];
    return [{ type: 'updated', id: own.id, ...next, notify: own.finding.summary !== finding.summary }];
  });
  const others = open.filter((incident) => incident !== own).map(({ finding }) => finding);
  const notChecked = findings.flatMap(({ fix }) =>
    fix.map(({ title }) => ({ what: 'everything', nodes: [], reason: overLimit.reason, collect: `${title}.` })),
  );
  return { diagnosis: { status: 'unknown', findings: worstFirst([...findings, ...others]), notChecked }, transitions };
}

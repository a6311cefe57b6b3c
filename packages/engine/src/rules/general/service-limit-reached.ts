import type { FixStep } from '../../finding.ts';
import { NO_DISRUPTION } from '../../fixes/index.ts';
import type { Rule } from '../rule.ts';
import { caseOf } from '../suspects.ts';

const step = (title: string, verify: string): FixStep => ({
  purpose: 'now',
  title,
  runOn: 'elsewhere',
  commands: [],
  disruption: NO_DISRUPTION,
  verify,
});

const FIXES = {
  memory: step(
    "Have podpath's operator give the workers more memory. If the cluster's facts were pushed, then push again. Upgrade reporters that are older than the service too: they send many times as much from busy nodes",
    'This finding clears within two minutes, or for a pushed cluster with the next push.',
  ),
  storage: step(
    "Delete clusters that are no longer needed, or have podpath's operator raise PODPATH_ORG_GIGABYTES or lower PODPATH_RETENTION_DAYS",
    'This finding clears with the next report that is accepted.',
  ),
};

export const serviceLimitReached: Rule = {
  id: 'service-limit-reached',
  title: "The cluster is past one of podpath's limits",
  group: 'general',
  firesWhen:
    "The cluster's facts need more memory than a worker gives one cluster, or its organisation has used up its storage. Nothing else is judged meanwhile, and the status is `unknown`.",
  lookAlikes: ['Reporters that have stopped.'],
  remedy: "Have podpath's operator raise the limit that the finding names. If the facts were pushed, then push again.",
  needs: {},
  causedByUpgradeOf: [],
  waitsByItself: true,
  check({ view }) {
    const { overLimit } = view.state;
    if (!overLimit) return [];
    return caseOf([{ explains: [], effect: 'shown' as const }], () => ({
      severity: 'warning',
      seenIn: 'history',
      summary: `podpath cannot watch this cluster, which is past the service's limit of ${overLimit.of}.`,
      harm: 'A network fault in this cluster would go unseen.',
      evidence: [{ text: overLimit.reason }],
      fix: [FIXES[overLimit.of]],
    }));
  },
};

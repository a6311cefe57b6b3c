import type { ProbeKind } from '@podpath/snapshot/wire';
import { elsewhere, NO_DISRUPTION } from '../../fixes/index.ts';
import { counted, distinct, groupBy, listOf, meaningOf, type Probe } from '../../view/index.ts';
import type { Description, Rule } from '../rule.ts';
import { caseOf, failuresOf } from '../suspects.ts';

function describeKind(kind: ProbeKind, probes: readonly Probe[]): string {
  const senders = listOf(distinct(probes.map(({ from }) => from)));
  return `No ${kind} probe is known to have passed, and ${counted(probes.length, 'path')} of that kind failed, from ${senders}.`;
}

function describe(probes: readonly Probe[]): Description {
  const byKind = [...groupBy(probes, ({ kind }) => kind)];
  const traffic = listOf(distinct(probes.map((probe) => meaningOf(probe).traffic)), byKind.length);
  const kinds = listOf(
    byKind.map(([kind]) => kind),
    byKind.length,
  );
  return {
    summary: `This fails on every path that was tried, so it may be filtered on purpose: ${traffic}.`,
    evidence: byKind.map(([kind, own]) => ({ text: describeKind(kind, own) })),
    toConfirm: 'Ask whoever runs the network whether this traffic is meant to be blocked.',
    fix: [
      elsewhere({
        purpose: 'investigate',
        title:
          'If applications need this traffic, look for the security group, firewall, proxy or network policy that blocks it',
        disruption: NO_DISRUPTION,
        verify: 'Once one such probe has passed, its failure is a fault.',
      }),
      {
        ...elsewhere({
          purpose: 'lasting',
          title: `If it is blocked on purpose, add ${kinds} to probes.skip in the values of podpath's chart`,
          disruption: "podpath's reporters restart.",
          verify: 'This finding goes.',
        }),
        alternative: true,
      },
    ],
  };
}

export const probesFiltered: Rule = {
  id: 'probes-filtered',
  title: 'A kind of traffic may be filtered on purpose',
  group: 'general',
  firesWhen:
    'UDP or ping between pods, egress or outside DNS fails everywhere and has never passed, and no rule explains it. Many clouds and proxies filter those, so it is `info`.',
  lookAlikes: ['The same traffic failing on some paths only, or after it has passed: that is a fault.'],
  remedy: 'Admit the traffic, or have the chart skip that kind of probe.',
  needs: {},
  causedByUpgradeOf: [],
  check({ view, unclaimed }) {
    const filtered = new Set(view.probes.filtered);
    const explains = unclaimed.filter((probe) => filtered.has(probe));
    const clues = explains.length > 0 ? [{ explains, effect: 'none' as const }] : [];
    return caseOf(clues, (found) => describe(failuresOf(found)));
  },
};

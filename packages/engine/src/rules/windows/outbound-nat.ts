// Windows masquerades by a policy on each pod's HNS endpoint, which lists the destinations to leave alone.

import { cniOf } from '../../cni/index.ts';
import { elsewhere } from '../../fixes/index.ts';
import { type ClusterView, contains, distinct, listOf, type Probe } from '../../view/index.ts';
import { recreatePods } from '../daemons.ts';
import { ANY_OUTSIDE_ADDRESS } from '../probe-flows.ts';
import type { Case, Suspect } from '../rule.ts';
import { caseOf, namesOf, whereOf } from '../suspects.ts';
import { podEndpoints, RECREATE_PODS } from './services.ts';

interface Untranslated extends Suspect {
  edit: string;
}

function untranslated(view: ClusterView, probe: Probe): Untranslated[] {
  const node = view.node(probe.from);
  // If the agent's own switch is off and services fail too, the cause is windows-masquerade-off.
  const servicesFail = view.probes.passes({ kind: 'service', from: probe.from }) === false;
  if (servicesFail && node && cniOf(view).traits.windows?.masqueradeOff?.(node)) return [];
  const endpoints = node ? podEndpoints(node) : [];
  if (!node || endpoints.length === 0) return [];
  const target = probe.address ?? ANY_OUTSIDE_ADDRESS[probe.family];
  const lists = endpoints.flatMap(({ natExceptions }) => natExceptions);
  const exempt = lists.flat().find((range) => contains(range, target));
  if (lists.length > 0 && !exempt) return [];
  const [flaw, edit] = exempt
    ? [`exempt ${exempt} from OutBoundNAT`, `remove ${exempt} from the ExceptionList of OutBoundNAT`]
    : ['have no OutBoundNAT policy', 'add an OutBoundNAT policy whose ExceptionList has the pod and service ranges'];
  return [{ node: node.name, text: `On ${node.name}, the pods' HNS endpoints ${flaw}.`, explains: [probe], edit }];
}

/** The Windows nodes whose failing `egress` probes leave with the pod's own address. */
export function missingOutboundNat(view: ClusterView, failing: readonly Probe[]): Case[] {
  return caseOf(
    failing.flatMap((probe) => untranslated(view, probe)),
    (suspects) => ({
      seenIn: { node: ['hnsEndpoints'] },
      summary: `Pod traffic leaves ${whereOf(suspects)} without OutBoundNAT, so replies from outside the cluster cannot come back.`,
      fix: [
        elsewhere({
          purpose: 'now',
          title: `In the CNI file, and in the ConfigMap that it is written from, ${listOf(distinct(suspects.map(({ edit }) => edit)))}`,
          disruption: 'None until pods are recreated.',
        }),
        ...recreatePods('now', RECREATE_PODS, namesOf(suspects)),
      ],
    }),
  );
}

// The facts that policies are judged from. A pod or a DaemonSet adds to them besides giving its own fact.
import type { JsonObject } from '../parse/json.ts';
import { trimWorkloadOfEndpoint } from '../parse/kubernetes/cilium-endpoints.ts';
import { policyKindOf, trimNamespace, trimPolicy } from '../parse/kubernetes/policies.ts';
import {
  CONTROLLER_KINDS,
  distinctWorkloads,
  trimWorkloadOfController,
  trimWorkloadOfPod,
} from '../parse/kubernetes/policy-workloads.ts';
import type { ClusterEntries, Collected, KubeWorkload } from '../wire/index.ts';

export type Trimmer = [fact: keyof ClusterEntries, trim: (object: JsonObject) => object | undefined];

/** Workloads that were read from a controller's template, and so give way to those read from its pods. */
const templates = new WeakSet<KubeWorkload>();

function trimTemplate(controller: JsonObject): KubeWorkload | undefined {
  const workload = trimWorkloadOfController(controller);
  if (workload) templates.add(workload);
  return workload;
}

/** Workloads that were read from CiliumEndpoints, and count only in a capture that has no pods. */
const standIns = new WeakSet<KubeWorkload>();

function trimEndpoint(endpoint: JsonObject): KubeWorkload | undefined {
  const workload = trimWorkloadOfEndpoint(endpoint);
  if (workload) standIns.add(workload);
  return workload;
}

export function policyTrimmerOf(object: JsonObject): Trimmer | undefined {
  if (policyKindOf(object)) return ['policies', trimPolicy];
  if (object.kind === 'Namespace') return ['namespaces', trimNamespace];
  if (object.kind === 'Pod') return ['workloads', trimWorkloadOfPod];
  if (object.kind === 'CiliumEndpoint') return ['workloads', trimEndpoint];
  const isController = CONTROLLER_KINDS.some((kind) => kind === object.kind);
  return isController && /^(?:apps|batch)\//.test(String(object.apiVersion ?? 'apps/'))
    ? ['workloads', trimTemplate]
    : undefined;
}

/** kubectl calls every empty list a `List`, so only the file's name says that it is a list of no policies. */
export function listsPolicies(fileName: string, listedKind: string): boolean {
  return listedKind ? policyKindOf({ kind: listedKind }) !== undefined : /netpol|polic(?:y|ies)/i.test(fileName);
}

/** Leaves each workload and each policy once. Of two copies of a policy the later stands: a mix would be neither. */
export function withoutRepeats(facts: Collected<ClusterEntries>): Collected<ClusterEntries> {
  const { workloads, policies } = facts;
  if (Array.isArray(workloads)) {
    const running = workloads.filter((workload) => !templates.has(workload));
    const ofPods = running.filter((workload) => !standIns.has(workload));
    facts.workloads = distinctWorkloads(
      ofPods.length > 0 ? ofPods : running,
      workloads.filter((workload) => templates.has(workload)),
    );
    if (facts.workloads.length === 0) delete facts.workloads;
  }
  if (Array.isArray(policies)) {
    const named = policies.map((one) => [[one.group, one.kind, one.namespace, one.name].join('/'), one] as const);
    facts.policies = [...new Map(named).values()];
  }
  return facts;
}

import { z } from 'zod';
import { CALL_FAILURES, type ClusterEntries } from '../wire/index.ts';
import { address, cidr, count, type EntrySchemas, marker, name, port, text, time } from './values.ts';

export function clusterEntrySchemas(): EntrySchemas<ClusterEntries> {
  const strings = z.record(text, text);
  const addresses = z.array(address);
  const namespaced = z.object({ namespace: text, name });
  const namedPort = z.object({ name: text.optional(), protocol: text, port });
  const ports = z.array(namedPort.extend({ nodePort: port.optional(), targetPort: z.union([port, text]).optional() }));
  const containers = z.array(
    z.object({ name: text, image: text.optional(), args: z.array(text).optional(), env: strings.optional() }),
  );
  const called = z.object({ namespace: text, service: text, port });
  // A newer reporter may know of more kinds of failure.
  const failure = z.enum(CALL_FAILURES).catch('other');
  return {
    info: z.object({ uid: text.optional(), serverVersion: text.optional(), serviceCidrs: z.array(cidr).optional() }),
    nodes: z.object({
      name,
      uid: text.optional(),
      createdAt: time.optional(),
      deleting: marker,
      unschedulable: marker,
      ready: z.boolean().optional(),
      networkUnavailable: z.boolean().optional(),
      os: text.optional(),
      bootId: text.optional(),
      provider: text.optional(),
      internalIps: addresses,
      externalIps: addresses,
      podCidrs: z.array(cidr),
      versions: z.object({
        kubelet: text.optional(),
        kernel: text.optional(),
        os: text.optional(),
        runtime: text.optional(),
      }),
      taints: z.array(text).optional(),
      labels: strings.optional(),
      annotations: strings.optional(),
      masked: marker,
    }),
    pods: namespaced.extend({
      node: text.optional(),
      createdAt: time.optional(),
      deleting: marker,
      hostNetwork: z.boolean().optional(),
      ips: addresses,
      status: text,
      ready: z.boolean().optional(),
      restarts: count.optional(),
      failure: z
        .object({
          container: text,
          init: marker,
          reason: text.optional(),
          exitCode: z.number().int().optional(),
          message: text.optional(),
        })
        .optional(),
      ageSeconds: count.optional(),
      owner: z.object({ kind: text, name: text }).optional(),
      labels: strings.optional(),
      containers: containers.optional(),
    }),
    daemonSets: namespaced.extend({ labels: strings.optional(), nodeSelector: strings.optional(), containers }),
    services: namespaced.extend({
      type: text,
      clusterIps: addresses,
      externalIps: addresses.optional(),
      ports,
      selector: strings.optional(),
      internalTrafficPolicy: text.optional(),
      externalTrafficPolicy: text.optional(),
      labels: strings.optional(),
      balancer: z.object({ ips: addresses, hasHostname: marker, class: text.optional() }).optional(),
    }),
    endpointSlices: namespaced.extend({
      service: text,
      ports,
      endpoints: z.array(z.object({ address, ready: z.boolean(), node: text.optional(), pod: text.optional() })),
    }),
    configMaps: namespaced.extend({ data: strings }),
    cniResources: z.object({ kind: text, name, spec: z.record(text, z.unknown()), annotations: strings.optional() }),
    sandboxEvents: z.object({ namespace: text, pod: text, node: text.optional(), message: text }),
    balancerResources: namespaced.extend({ kind: text, spec: z.record(text, z.unknown()) }),
    apiServices: called.extend({ name, available: z.boolean().optional(), failure: failure.optional() }),
    webhookFailures: called.extend({ webhook: text, failure, persists: z.boolean().optional() }),
    namespaces: z.object({ name, labels: strings.optional() }),
    policies: z.object({
      group: text,
      kind: text,
      namespace: text.optional(),
      name,
      labels: strings.optional(),
      spec: z.record(text, z.unknown()),
    }),
    workloads: namespaced.extend({
      kind: text,
      labels: strings,
      varyingLabels: z.array(text).optional(),
      ports: z.array(namedPort).optional(),
      serviceAccount: text,
      hostNetwork: marker,
    }),
  };
}

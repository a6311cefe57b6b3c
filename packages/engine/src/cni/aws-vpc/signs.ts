import { ciliumConfig } from '../cilium/signs.ts';
import { pluginOf } from '../shared/config-files.ts';
import type { Signs } from '../shared/signs.ts';

export const POD_RULE_PRIORITIES = { toPod: 512, fromPod: 1536 };

export const awsVpcSigns: Signs = {
  agent: { name: /^aws-node$/, image: /amazon-k8s-cni|vpc-cni/, namespaces: ['kube-system'] },
  devices: [{ name: /^eni[0-9a-f]{11}$/, each: 'pod' }],
  routeProtocols: [],
  // Each interface has a table, which goes by the interface's number.
  routeTables: /^\d+$/,
  perPodRules: Object.values(POD_RULE_PRIORITIES),
  firewall: { chains: /^AWS-/ },
  isConfigFile: (file) => pluginOf(file) === 'aws-cni',
  hasSettings: () => false,
  // A Cilium that is chained to this plugin leaves all its own signs, and only enforces policy.
  extraWeight: (view) => (ciliumConfig(view)?.['cni-chaining-mode'] === 'aws-cni' ? Number.POSITIVE_INFINITY : 0),
};

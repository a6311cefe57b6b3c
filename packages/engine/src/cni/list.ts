import { awsVpc } from './aws-vpc/index.ts';
import { calico } from './calico/index.ts';
import { cilium } from './cilium/index.ts';
import type { CniDefinition } from './definition.ts';
import { flannel } from './flannel/index.ts';
import { kubeRouter } from './kube-router/index.ts';
import { unmodelled } from './unmodelled/index.ts';

/** Of two with the same score in detection, the earlier wins. */
export const CNIS: readonly CniDefinition[] = [flannel, awsVpc, calico, cilium, kubeRouter, unmodelled];

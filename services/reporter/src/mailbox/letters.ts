// `podpath check` has no service, so reports and plans travel as ConfigMaps in the check's namespace. Both sides connect
// only to the API server. Pod logs and `exec` would need the API server to reach each kubelet, which the very fault
// under test often prevents.
import { gunzipSync, gzipSync } from 'node:zlib';
import type { ProbePlan, Report } from '@podpath/snapshot/wire';

/** The ConfigMap that holds every node's plan. All others with a letter in them hold one report each. */
export const PLANS = 'plans';

export type Plans = Record<string, ProbePlan>;

export interface Letter {
  node: string;
  report: Report;
}

export interface Envelope {
  metadata: { name: string };
  binaryData?: Record<string, string>;
}

const KEY = 'json.gz';

/** A ConfigMap holds 1 MiB, and a report's JSON shrinks to about a tenth. */
const MAX_OPENED_BYTES = 32 * 1024 * 1024;

export function configMapsIn(namespace: string): string {
  return `/api/v1/namespaces/${namespace}/configmaps`;
}

export function seal(name: string, content: Letter | Plans): Envelope {
  return { metadata: { name }, binaryData: { [KEY]: gzipSync(JSON.stringify(content)).toString('base64') } };
}

/** Undefined for a ConfigMap of someone else's, such as `kube-root-ca.crt`. */
export function unseal({ binaryData }: Envelope): unknown {
  const sealed = binaryData?.[KEY];
  if (sealed === undefined) return undefined;
  return JSON.parse(gunzipSync(Buffer.from(sealed, 'base64'), { maxOutputLength: MAX_OPENED_BYTES }).toString());
}

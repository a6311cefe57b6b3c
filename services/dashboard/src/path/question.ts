import type { Path } from '@podpath/api/types';
import type { Query } from '../api/client.ts';

/** Any address outside the cluster will do, and this one is reserved for examples. */
const OUTSIDE = '192.0.2.1:443';
/** Every cluster has these two services. */
const ANY_SERVICE = 'service:default/kubernetes';
const DNS_SERVICE = 'service:kube-system/kube-dns';

export interface Question {
  query: Query;
  /** False where the probe's own target is not known, and another of its kind stands in. */
  isExact: boolean;
}

/** The trace that shows what a probe's packets go through. Some kinds have none. */
export function questionFor({ kind, from, to, family }: Path): Question | undefined {
  const exact = (query: Query): Question | undefined =>
    to === undefined ? undefined : { query: { from, to, family, ...query }, isExact: true };
  const standIn = (query: Query): Question => ({ query: { from, family, ...query }, isExact: false });
  switch (kind) {
    case 'pod':
      return exact({});
    case 'pod-udp':
    case 'pod-large':
      return exact({ protocol: 'udp' });
    case 'pod-icmp':
      return exact({ protocol: 'icmp' });
    case 'dns-direct':
      return exact({ protocol: 'udp', port: 53 });
    case 'host-pod':
      return exact({ from: `host:${from}` });
    case 'host':
      return exact({ from: `host:${from}`, to: `host:${to}` });
    case 'service':
      return standIn({ to: ANY_SERVICE });
    case 'host-service':
      return standIn({ from: `host:${from}`, to: ANY_SERVICE });
    case 'dns':
      return standIn({ to: DNS_SERVICE, protocol: 'udp' });
    case 'egress':
      return family === 4 ? standIn({ to: OUTSIDE }) : undefined;
    default:
      return undefined;
  }
}

export function describePath({ kind, from, to, family }: Path): string {
  return `${kind}: ${from}${to === undefined ? '' : ` → ${to}`}${family === 6 ? ' (IPv6)' : ''}`;
}

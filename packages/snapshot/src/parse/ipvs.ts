import type { IpvsService } from '../wire/index.ts';
import { notOutputOf } from './errors.ts';
import { forEachLine, wordsOf } from './lines.ts';
import { toEndpoint, toInteger } from './values.ts';

const PROTOCOLS = ['tcp', 'udp', 'sctp'] as const;
const HEADING = /^(?:IP Virtual Server|Prot\s+LocalAddress|->\s+RemoteAddress)/;

/** `ipvsadm -Ln`. Services chosen by firewall mark are left out: kube-proxy makes none. */
export function parseIpvs(text: string): IpvsService[] {
  const services: IpvsService[] = [];
  let backends: IpvsService['backends'] | undefined;
  forEachLine(text, (line) => {
    if (HEADING.test(line)) return;
    const [first = '', endpoint = '', forwarding = '', weight] = wordsOf(line);
    const protocol = PROTOCOLS.find((name) => name.toUpperCase() === first);
    if (protocol || first === 'FWM') {
      backends = [];
      if (protocol) services.push({ protocol, ...toEndpoint(endpoint), backends });
    } else if (first === '->' && backends && /^[A-Z]/.test(forwarding)) {
      backends.push({ ...toEndpoint(endpoint), weight: toInteger(weight, 'a weight') });
    } else throw notOutputOf('ipvsadm -Ln');
  });
  return services;
}

// `KIND:FROM[:TO]`: a failure that someone states, in place of a row of probes.csv.
import { isIP } from 'node:net';
import { CaptureError } from '../capture/files.ts';
import { defined } from '../parse/json.ts';
import { toAddress } from '../parse/values.ts';
import { PROBE_KINDS } from '../wire/index.ts';
import type { Directory } from './directory.ts';
import type { FoundProbe } from './probes.ts';

const NEEDS_TARGET = /^(?:pod|host-pod$|host$|tunnel$)/;
const MOST_NAMES = 8;

export function parseSymptom(symptom: string, directory: Directory): FoundProbe {
  const source = `symptom ${symptom}`;
  const refuse = (cause: string): never => {
    throw new CaptureError(`${source}: ${cause}`);
  };
  // TO may be an IPv6 address, so it takes the rest.
  const [written = '', from = '', ...rest] = symptom.split(':').map((part) => part.trim());
  const to = rest.join(':');
  const kind = PROBE_KINDS.find((known) => known === written.toLowerCase());
  if (!kind) return refuse(`write it as KIND:FROM[:TO], where KIND is one of ${PROBE_KINDS.join(', ')}`);
  if (from === '') refuse('FROM is missing; name the node or the pod that the traffic starts from');
  if (to === '' && NEEDS_TARGET.test(kind)) refuse(`TO is missing; a ${kind} probe goes to a node or a pod`);

  const nodeOf = (name: string): string => {
    const [pod = '', namespace] = name.split('/').reverse();
    const node = directory.nodeCalled(name) ?? directory.podCalled({ name: pod, namespace })?.node;
    const known = node ?? (isIP(name) ? directory.nodeOfPodAt(name) : undefined);
    // Without a list of nodes, a name that is new may well be a node whose output was not given.
    if (known || (directory.kubeNodes.length === 0 && /^[a-z][\w.-]{0,252}$/i.test(name)))
      return known ?? name.toLowerCase();
    const names = [...directory.names].slice(0, MOST_NAMES).join(', ');
    return refuse(`the input has no node or pod ${name}${names && `; its nodes include ${names}`}`);
  };
  const service =
    /service$|^load-balancer$/.test(kind) && !directory.nodeCalled(to) ? directory.service(to) : undefined;
  const address = isIP(to) ? toAddress(to) : service?.clusterIps[0];
  const hasNode = to !== '' && !service && (!address || NEEDS_TARGET.test(kind));
  const target = hasNode ? nodeOf(to) : service && directory.nodeBehind(service);
  return { from: nodeOf(from), probe: defined({ kind, to: target, address, result: 'fail' }), origin: { source } };
}

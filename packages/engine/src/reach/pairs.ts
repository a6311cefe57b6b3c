// The connections that a question asks about: each sender with each receiver, in name order.
import type { KubeService, ServicePort } from '@podpath/snapshot/wire';
import type { PolicyProtocol } from '../policy/index.ts';
import { type ClusterView, listOf } from '../view/index.ts';
import { backendsOf } from './backends.ts';
import { ReachError } from './error.ts';
import { portName } from './explain.ts';
import { type Candidate, lookUp, type Named } from './names.ts';
import { nameOf } from './parties.ts';

export interface ReachQuestion {
  /** Each is `*` by default. */
  from?: string;
  to?: string;
  /** Of a service, its own port, and not that of its pods. */
  port?: number;
  /** The default is a service port's own, and else `tcp`. */
  protocol?: PolicyProtocol;
}

export interface Receiver extends Candidate {
  /** The port on which it receives. */
  port: number | undefined;
  /** Why no connection to it can be judged. */
  trouble?: string;
}

export interface Pairs {
  senders: Candidate[];
  receivers: Receiver[];
  protocol: PolicyProtocol;
  /** As it was asked. */
  port: number | undefined;
  service?: string;
  /** An end stands for many workloads. */
  hasGroup: boolean;
}

const MAX_PORT = 65_535;

function portNumber(word: string | number | undefined, protocol: PolicyProtocol): number | undefined {
  if (protocol === 'icmp') return undefined;
  if (word === undefined) throw new ReachError('invalid', 'say which port is meant');
  const port = Number(word);
  if (Number.isInteger(port) && port >= 1 && port <= MAX_PORT) return port;
  throw new ReachError('invalid', `the port must be a whole number from 1 to ${MAX_PORT}`);
}

function servicePort(service: KubeService, word: string | undefined, protocol: string | undefined): ServicePort {
  const fitting = service.ports.filter(
    (own) => [undefined, own.name, String(own.port)].includes(word) && own.protocol === (protocol ?? own.protocol),
  );
  const found = fitting.find((own) => own.protocol === 'tcp') ?? fitting[0];
  if (found && fitting.every(({ port }) => port === found.port)) return found;
  const ports = service.ports.map(({ protocol, port }) => portName({ protocol: protocol as PolicyProtocol, port }));
  const other = found ? 'Say which is meant' : `For a workload of that name, write workload:${nameOf(service)}`;
  throw new ReachError('invalid', `the service ${nameOf(service)} has ${listOf(ports, 8) || 'no ports'}. ${other}`);
}

function behind(view: ClusterView, service: KubeService, port: ServicePort): Receiver[] {
  const name = nameOf(service);
  const backends = backendsOf(view, service, port);
  const served = backends.filter((backend) => backend.port !== undefined);
  if (served.length > 0) return served.map(({ party, port }) => ({ name: party.name, party: () => party, port }));
  const trouble =
    backends.length > 0
      ? `The service ${name} sends to the port ${port.targetPort ?? port.name}, which none of its pods has.`
      : `No pod stands behind the service ${name}.`;
  return [{ name, party: () => ({ name, ends: [], workloads: [] }), port: undefined, trouble }];
}

function sendersOf(view: ClusterView, from: Named): Candidate[] {
  if (from.port !== undefined) throw new ReachError('invalid', 'a port belongs to the receiver, not to the sender');
  if (!('service' in from)) return from.candidates;
  const backends = backendsOf(view, from.service);
  if (backends.length === 0)
    throw new ReachError('not-found', `no pod stands behind the service ${nameOf(from.service)}`);
  return backends.map(({ party }) => ({ name: party.name, party: () => party }));
}

export function pairsOf(view: ClusterView, question: ReachQuestion): Pairs {
  const [from, to] = [lookUp(view, question.from ?? '*'), lookUp(view, question.to ?? '*')];
  const word = to.port ?? question.port?.toString();
  if (question.port !== undefined && word !== String(question.port)) {
    throw new ReachError('invalid', `two ports are named: ${word} and ${question.port}`);
  }
  const common = { senders: sendersOf(view, from), hasGroup: 'isGroup' in from || 'isGroup' in to };
  if ('service' in to) {
    const own = servicePort(to.service, word, question.protocol);
    const protocol = own.protocol as PolicyProtocol;
    return {
      ...common,
      receivers: behind(view, to.service, own),
      protocol,
      port: own.port,
      service: nameOf(to.service),
    };
  }
  const { protocol = 'tcp' } = question;
  const port = portNumber(word, protocol);
  return { ...common, receivers: to.candidates.map(({ name, party }) => ({ name, party, port })), protocol, port };
}

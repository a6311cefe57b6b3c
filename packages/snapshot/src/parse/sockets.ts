import type { ListeningSocket } from '../wire/index.ts';
import { IncompleteError, notOutputOf } from './errors.ts';
import { forEachLine, wordsOf } from './lines.ts';
import { byText } from './order.ts';
import { splitEndpoint, toAddress, toPort } from './values.ts';

const LISTENING_STATES = new Set(['LISTEN', 'UNCONN']);

/** `ss -lntu`, with or without -p and -H. Sorted, and with one entry for sockets that share a port. */
export function parseSockets(text: string): ListeningSocket[] {
  const sockets = new Map<string, ListeningSocket>();
  forEachLine(text, (line) => {
    const [protocol = '', state = '', received = '', , local = ''] = wordsOf(line);
    if (protocol === 'Netid' || protocol.startsWith('users:')) return;
    if (protocol === 'State' || LISTENING_STATES.has(protocol)) {
      throw new IncompleteError('it lists only one protocol; save the output of `ss -lntu`');
    }
    if (!/^\d+$/.test(received)) throw notOutputOf('ss -lntu');
    if ((protocol !== 'tcp' && protocol !== 'udp') || !LISTENING_STATES.has(state)) return;

    const { host, port } = splitEndpoint(local);
    if (port === '*') return;
    if (/^[a-z]/.test(port)) throw new IncompleteError('its ports are names; save the output of `ss -lntu`');
    const address = /^\*(?:%|$)/.test(host) ? '*' : toAddress(host);
    sockets.set(`${protocol} ${address} ${port}`, { protocol, address, port: toPort(port) });
  });
  return [...sockets].sort(byText(([key]) => key)).map(([, socket]) => socket);
}

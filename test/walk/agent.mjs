// Runs in each namespace. It answers on the given ports and addresses, and for each line of JSON on its input sends one
// real packet and says whether the reply came.
import { execFile } from 'node:child_process';
import { createSocket } from 'node:dgram';
import { once } from 'node:events';
import { connect, createServer, isIPv6 } from 'node:net';
import { createInterface } from 'node:readline';

const { ports, addresses } = JSON.parse(process.argv[2]);
const udpSocket = (address) => createSocket(isIPv6(address) ? 'udp6' : 'udp4');

for (const port of ports) {
  await once(createServer((socket) => socket.on('error', () => {})).listen(port, '::'), 'listening');
  // One socket for each address, so that a reply comes from the address that was called.
  for (const address of addresses) {
    const socket = udpSocket(address);
    socket.on('message', (message, peer) => socket.send(message, peer.port, peer.address, () => {}));
    await once(socket.bind({ port, address }), 'listening');
  }
}

const SENDERS = {
  tcp({ address, port }, done) {
    const socket = connect({ host: address, port }, () => done(true)).on('error', () => done(false));
    return () => (socket.connecting || socket.destroyed ? socket.destroy() : socket.resetAndDestroy());
  },
  udp({ address, port }, done) {
    const socket = udpSocket(address);
    socket.on('message', () => done(true)).on('error', () => done(false));
    socket.connect(port, address, (error) =>
      error ? done(false) : socket.send('?', (failed) => failed && done(false)),
    );
    return () => socket.close();
  },
  icmp({ address, waitMs }, done) {
    // ping takes a reply from any address, so the one that it prints is checked.
    const check = (error, output) => done(!error && output.includes(`bytes from ${address}:`));
    execFile('ping', ['-n', '-c1', `-W${waitMs / 1000}`, address], check);
  },
};

async function send(request) {
  let stop;
  let timer;
  const answered = await new Promise((done) => {
    stop = SENDERS[request.protocol](request, done);
    if (stop) timer = setTimeout(done, request.waitMs, false);
  });
  clearTimeout(timer);
  stop?.();
  console.log(JSON.stringify({ id: request.id, answered }));
}

console.log(JSON.stringify({ id: 0, answered: true }));
createInterface({ input: process.stdin }).on('line', (line) => send(JSON.parse(line)));

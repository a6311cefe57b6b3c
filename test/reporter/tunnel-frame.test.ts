import { afterAll, expect, it } from 'vitest';
import { vxlanFrame } from '../../services/reporter/src/probing/vxlan.ts';
import { Lab, NEEDS_NETWORK } from '../lab/index.ts';
import { describeWith } from '../support/requirements.ts';

// Sends a frame to this machine's own tunnel port, and prints what comes out of the tunnel.
const ROUND_TRIP = `
  const [type, endpoint, frame] = process.argv.slice(1);
  const socket = dgram.createSocket(type).bind(9787, () => setInterval(() => socket.send(Buffer.from(frame, 'hex'), 4789, endpoint), 50));
  socket.on('message', (payload, { address }) => { console.log(address + ' ' + payload); process.exit(); });`;

describeWith(NEEDS_NETWORK, 'a hand-built VXLAN frame', () => {
  const lab = new Lab();
  afterAll(() => lab.close());

  it.each([
    { type: 'udp4', endpoint: '127.0.0.1', address: '10.244.1.0', sourceAddress: '10.244.0.0', length: 16 },
    { type: 'udp6', endpoint: '::1', address: 'fd00:42:0:1::1', sourceAddress: 'fd00:42::1', length: 56 },
  ])('is accepted by the kernel over $type', async ({ type, endpoint, address, sourceAddress, length }) => {
    const [vni, mac] = [70_000, '02:00:00:00:00:01'];
    const machine = await lab.namespace(type);
    await machine.ip(
      `link add tunnel address ${mac} up type vxlan id ${vni} local ${endpoint} dstport 4789 nolearning`,
      `address add ${address}/${length} dev tunnel`,
    );
    const frame = vxlanFrame({ vni, mac, address, sourceAddress, port: 9787 }, Buffer.from('odd'));
    const output = await machine.run([process.execPath, '-e', ROUND_TRIP, type, endpoint, frame.toString('hex')]);
    expect(output).toBe(`${sourceAddress} odd\n`);
  });
});

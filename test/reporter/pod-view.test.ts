import { afterAll, expect, it } from 'vitest';
import { Lab } from '../lab/index.ts';
import { describeWith } from '../support/requirements.ts';
import { ROOT } from './fleet.ts';

const LOOK = `
  const { lookAround } = await import('./services/reporter/src/pod/view.ts');
  console.log(JSON.stringify(await lookAround({ hostRoot: '/', podPort: 9788 })));`;

// As the AWS VPC CNI sets a pod up: eth0 is the cluster's network, and the other interface only leads out of it.
const ETH0_V4 = ['address add 10.0.0.5/32 dev eth0', 'route add default via 169.254.1.1 dev eth0 onlink'];
const ETH0_V6 = ['address add 2001:db8::5/128 dev eth0 nodad', 'route add ::/0 via fe80::1 dev eth0'];
const V4IF0 = ['address add 169.254.172.2/22 dev v4if0', 'route add default via 169.254.172.1 dev v4if0'];
const V6IF0 = ['address add fd00::ac:2/118 dev v6if0 nodad', 'route add ::/0 via fe80::2 dev v6if0'];

describeWith({ root: true, programs: ['ip', 'unshare'] }, "the probe's view of its pod", () => {
  const lab = new Lab();
  afterAll(() => lab.close());

  it.each([
    ['v4if0', [...ETH0_V6, ...V4IF0], ['2001:db8::5'], ['fe80::1']],
    ['v6if0', [...ETH0_V4, ...V6IF0], ['10.0.0.5'], ['169.254.1.1']],
    [
      'net1',
      [...ETH0_V4, ...ETH0_V6, 'address add 192.0.2.5/24 dev net1'],
      ['10.0.0.5', '2001:db8::5'],
      ['169.254.1.1', 'fe80::1'],
    ],
  ])(
    "takes the addresses, gateways and MTU of the cluster's network, beside %s",
    async (extra, setup, addresses, gateways) => {
      const [pod, host] = [await lab.namespace(`pod-${extra}`), await lab.namespace(`host-${extra}`)];
      await pod.cable(extra, host, 'outwards');
      await pod.cable('eth0', host, 'inwards');
      await pod.ip('link set eth0 mtu 1400 up', `link set ${extra} up`, ...setup);
      const output = await pod.run([process.execPath, '--import=tsx', '--input-type=module', '--eval', LOOK], {
        cwd: ROOT,
      });
      expect(JSON.parse(output)).toMatchObject({ addresses, gateways, mtu: 1400 });
    },
  );
});

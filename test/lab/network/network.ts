// The internet namespace, a router for each site, a bridge for each LAN, and machines plugged into them.
import type { Lab } from '../sandbox/lab.ts';
import type { Namespace } from '../sandbox/namespace.ts';
import { batch } from '../sandbox/shell.ts';
import { isPrivate, nthAddress, nthSubnet, toMac, withPrefixOf } from './addresses.ts';
import { INTERNET_ADDRESS, INTERNET_ADDRESS6, type Lan, type MachineSpec, type Nic } from './topology.ts';

const FORWARDING = 'sysctl -qw net.ipv4.ip_forward=1 net.ipv6.conf.all.forwarding=1';

export type Undo = () => Promise<unknown>;

interface Site {
  router: Namespace;
  address: string;
  address6: string;
}

interface WiredLan extends Lan {
  router: Namespace;
  uplinkAddress: string;
  bridge: string;
}

interface Port {
  lan: WiredLan;
  name: string;
}

export class Network {
  readonly lab: Lab;
  readonly internet: Namespace;
  private readonly lans = new Map<string, WiredLan>();
  private readonly ports = new Map<string, Port[]>();
  private portCount = 0;

  private constructor(lab: Lab, internet: Namespace) {
    this.lab = lab;
    this.internet = internet;
  }

  static async create(lab: Lab, lans: Record<string, Lan>): Promise<Network> {
    const internet = await lab.namespace('internet');
    await internet.sh(
      FORWARDING,
      batch('ip', [
        `address add ${INTERNET_ADDRESS}/32 dev lo`,
        `address add ${INTERNET_ADDRESS6}/128 dev lo`,
        'route add blackhole 0.0.0.0/0',
        'route add blackhole ::/0',
      ]),
    );
    const network = new Network(lab, internet);
    const sites = new Map<string, Site>();
    for (const [name, lan] of Object.entries(lans)) {
      const siteName = lan.site ?? name;
      const site = sites.get(siteName) ?? (await network.addSite(siteName, sites.size + 1));
      sites.set(siteName, site);
      await network.addLan(name, lan, site);
    }
    return network;
  }

  /** Powers a machine on. It is new each time, as if its disk were too. */
  async boot(spec: MachineSpec): Promise<Namespace> {
    const machine = await this.lab.namespace(spec.name);
    const ports = [await this.plug(machine, spec, spec.device ?? 'eth0')];
    if (spec.secondNic) ports.push(await this.plug(machine, spec.secondNic, spec.secondNic.device ?? 'eth1'));
    this.ports.set(spec.name, ports);
    await machine.sh(
      batch('ip', this.defaultRoutes(spec)),
      `echo 'nameserver ${INTERNET_ADDRESS}' > /etc/resolv.conf`,
      'sysctl -qw net.ipv4.conf.all.rp_filter=0 net.ipv4.conf.default.rp_filter=0',
    );
    return machine;
  }

  /** The `ip` commands for the routes that DHCP would give a machine. */
  defaultRoutes(spec: MachineSpec): string[] {
    const { cidr, cidr6 } = this.lan(spec.lan);
    const ranges = spec.address6 && cidr6 ? [cidr, cidr6] : [cidr];
    return ranges.map((range) => `route replace default via ${nthAddress(range, 1)} proto dhcp metric 100`);
  }

  /** Unplugs a machine at once; the kernel takes a while to notice that its namespace is gone. */
  async unplug(machine: string): Promise<void> {
    for (const { lan, name } of this.portsOf(machine)) await lan.router.attempt(['ip', 'link', 'delete', name]);
    this.ports.delete(machine);
  }

  /** A security group: the fabric drops what `match`, in iptables' words, selects at the machine's site. */
  async drop(machine: string, match: string): Promise<Undo> {
    const routers = [...new Set(this.portsOf(machine).map((port) => port.lan.router))];
    const edit = (verb: string): Promise<unknown> =>
      Promise.all(routers.map((router) => router.sh(`iptables ${verb} FORWARD ${match} -j DROP`)));
    await edit('-I');
    return () => edit('-D');
  }

  /** Makes the fabric silently lose larger frames to and from a machine. */
  async limitPathMtu(machine: string, mtu: number): Promise<Undo> {
    const resize = (size?: number): Promise<unknown> =>
      Promise.all(
        this.portsOf(machine).map(({ lan, name }) => lan.router.ip(`link set ${name} mtu ${size ?? lan.mtu}`)),
      );
    await resize(mtu);
    return () => resize();
  }

  lan(name: string): WiredLan {
    const lan = this.lans.get(name);
    if (!lan) throw new Error(`The topology has no LAN called ${name}`);
    return lan;
  }

  portsOf(machine: string): Port[] {
    const ports = this.ports.get(machine);
    if (!ports) throw new Error(`No machine called ${machine} is plugged in`);
    return ports;
  }

  private async addSite(name: string, number: number): Promise<Site> {
    const router = await this.lab.namespace(`site-${name}`);
    const link = nthSubnet('192.0.2.0/24', 30, number);
    const link6 = nthSubnet('2001:db8::/48', 64, number);
    const configure = (device: string, host: number): string[] => [
      `address add ${nthAddress(link, host)}/30 dev ${device}`,
      `address add ${nthAddress(link6, host)}/64 dev ${device}`,
      `link set ${device} up`,
    ];
    await this.internet.cable(`site${number}`, router, 'uplink');
    await this.internet.ip(...configure(`site${number}`, 1));
    await router.sh(
      FORWARDING,
      // Bridged frames then pass the FORWARD chain too, so it can act as a security group within a LAN.
      'sysctl -qw net.bridge.bridge-nf-call-iptables=1',
      'sysctl -qw net.ipv4.conf.all.send_redirects=0 net.ipv4.conf.default.send_redirects=0',
      batch('ip', [
        ...configure('uplink', 2),
        ...[link, link6].map((range) => `route add default via ${nthAddress(range, 1)}`),
      ]),
    );
    return { router, address: nthAddress(link, 2), address6: nthAddress(link6, 2) };
  }

  private async addLan(name: string, lan: Lan, { router, address, address6 }: Site): Promise<void> {
    const bridge = `lan${this.lans.size}`;
    const mtu = lan.mtu ?? 1500;
    const ranges = lan.cidr6 ? [lan.cidr, lan.cidr6] : [lan.cidr];
    await router.ip(
      // Without an address of its own, a bridge changes its MAC as machines come and go.
      `link add ${bridge} address 02:00:00:00:00:01 mtu ${mtu} type bridge`,
      ...ranges.map((range) => `address add ${withPrefixOf(range, nthAddress(range, 1))} dev ${bridge}`),
      `link set ${bridge} up`,
    );
    if (isPrivate(lan.cidr)) await router.sh(`iptables -t nat -A POSTROUTING -s ${lan.cidr} -o uplink -j MASQUERADE`);
    else await this.internet.ip(`route add ${lan.cidr} via ${address}`);
    if (lan.cidr6) await this.internet.ip(`route add ${lan.cidr6} via ${address6}`);
    this.lans.set(name, { ...lan, mtu, router, bridge, uplinkAddress: address });
  }

  private async plug(machine: Namespace, nic: Nic, device: string): Promise<Port> {
    const lan = this.lan(nic.lan);
    const port = `port${this.portCount++}`;
    // Like hardware, a NIC keeps its MAC through a reboot.
    const mac = toMac(`0201${Buffer.from(nic.address.split('.').map(Number)).toString('hex')}`);
    await lan.router.cable(port, machine, device);
    await lan.router.ip(`link set ${port} mtu ${lan.mtu} master ${lan.bridge} up`);
    await machine.ip(
      `link set ${device} address ${mac} mtu ${lan.mtu} up`,
      `address add ${withPrefixOf(lan.cidr, nic.address)} dev ${device}`,
      ...(nic.address6 && lan.cidr6 ? [`address add ${withPrefixOf(lan.cidr6, nic.address6)} dev ${device}`] : []),
    );
    if (nic.publicAddress) await this.translate(lan, nic.address, nic.publicAddress);
    return { lan, name: port };
  }

  private async translate(lan: WiredLan, address: string, publicAddress: string): Promise<void> {
    const rules = [
      `PREROUTING -d ${publicAddress} -j DNAT --to-destination ${address}`,
      `POSTROUTING -s ${address} -o uplink -j SNAT --to-source ${publicAddress}`,
      // Neighbours reach each other's public addresses too.
      `POSTROUTING -s ${address} -m conntrack --ctstate DNAT -j SNAT --to-source ${publicAddress}`,
    ];
    await lan.router.sh(...rules.map((rule) => `iptables -t nat -C ${rule} || iptables -t nat -I ${rule}`));
    await this.internet.ip(`route replace ${publicAddress}/32 via ${lan.uplinkAddress}`);
  }
}

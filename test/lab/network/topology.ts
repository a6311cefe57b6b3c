export interface Lan {
  /** Its router takes the first address. A private range is reached only from its own site, or through NAT. */
  cidr: string;
  cidr6?: string;
  /** LANs of one site are routed to each other. By default each LAN is a site of its own. */
  site?: string;
  mtu?: number;
}

export interface Nic {
  lan: string;
  address: string;
  address6?: string;
  /** `eth0` for the first, and `eth1` for the second. */
  device?: string;
  /** The site's router maps this address to the NIC's, one to one. */
  publicAddress?: string;
}

/** The first NIC holds the default route. */
export interface MachineSpec extends Nic {
  name: string;
  secondNic?: Nic;
}

/** The one host of the internet namespace. Like every public address here, it is from a documentation range. */
export const INTERNET_ADDRESS = '192.0.2.1';
export const INTERNET_ADDRESS6 = '2001:db8::1';

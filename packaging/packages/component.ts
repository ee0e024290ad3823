/** A piece of third-party software in the packages. */
export interface Component {
  name: string;
  version: string;
  purl: string;
  /** How it comes to be there, such as "linked statically". */
  use: string;
  /** As its publisher names them. */
  licences: string[];
  /** The files on this host that hold their texts. */
  texts: string[];
  /** Its files, under the prefix. */
  files?: string[];
  /** The Debian source package and version that it was built from. */
  source?: string;
}

export const APACHE_TEXT = "/usr/share/common-licenses/Apache-2.0";

export const purl = (type: string, name: string, version: string): string =>
  `pkg:${type}/${name.split("/").map(encodeURIComponent).join("/")}@${encodeURIComponent(version)}`;

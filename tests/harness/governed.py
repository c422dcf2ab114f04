"""What the tests of `cpc govern` set up and look at in a Guest."""
JOURNAL = "/run/cpc-govern"


def shares_file(guest, path, cgroups):
    """Gives each cgroup an account with one share, and returns the path."""
    guest.write(path, "".join(f'[[account]]\nname = "{cgroup.split("/")[-1]}"\nshares = 1\n'
                              f'cgroups = ["{cgroup}"]\n' for cgroup in cgroups))
    return path


def weights_of(guest, cgroups):
    text = guest.output("cat", *(f"/sys/fs/cgroup{cgroup}/cpu.weight" for cgroup in cgroups))
    return [int(weight) for weight in text.split()]

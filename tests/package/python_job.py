"""What an installed Python package must be able to do."""

# Prints the faults of touching 1,000 pages. The least of three tries leaves out a fresh page that the
# interpreter may take for the loop's own integers.
MEASURE_PAGES = """
import cpc, mmap

def faults():
    pages = mmap.mmap(-1, 1000 * mmap.PAGESIZE, flags=mmap.MAP_PRIVATE)
    pages.madvise(mmap.MADV_NOHUGEPAGE)
    with cpc.measure("page-faults") as region:
        for offset in range(0, len(pages), mmap.PAGESIZE):
            pages[offset] = 1
    return region.counts["page-faults"]

print(min(faults() for _ in range(3)))
"""

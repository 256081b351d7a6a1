/* egress.c - the `egress` section. */
#include "config/loader.h"

bool load_egress(struct loader *loader)
{
    return !loader_has(loader, "egress.ca_file") ||
           loader_readable_path(loader, "egress.ca_file", loader->settings->egress->ca_file,
                                &loader->config->egress_ca_file);
}

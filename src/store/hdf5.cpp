#include "store/hdf5.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <string>

namespace fabricvet::store {

void throw_hdf5_error(std::string_view subject) {
  std::string cause;
  const auto keep_first = [](unsigned /*depth*/, const H5E_error2_t* error, void* data) -> herr_t {
    auto& text = *static_cast<std::string*>(data);
    if (text.empty() && error->desc != nullptr) text = error->desc;
    return 0;
  };
  H5Ewalk2(H5E_DEFAULT, H5E_WALK_UPWARD, keep_first, &cause);
  throw Problem(fmt::format("{} (HDF5: {})", subject, cause.substr(0, cause.find('\n'))));
}

void quieten_hdf5() {
  H5dont_atexit();
  H5Eset_auto2(H5E_DEFAULT, nullptr, nullptr);
}

Handle text_type(std::size_t width) {
  Handle type(H5Tcopy(H5T_C_S1), "H5Tcopy");
  check(H5Tset_size(*type, std::max<std::size_t>(width, 1)), "H5Tset_size");
  check(H5Tset_strpad(*type, H5T_STR_NULLPAD), "H5Tset_strpad");
  check(H5Tset_cset(*type, H5T_CSET_UTF8), "H5Tset_cset");
  return type;
}

Handle line_of(hsize_t length) { return {H5Screate_simple(1, &length, nullptr), "H5Screate_simple"}; }

Handle rows_of(hid_t dataset, hsize_t first, hsize_t count) {
  Handle space(H5Dget_space(dataset), "H5Dget_space");
  check(H5Sselect_hyperslab(*space, H5S_SELECT_SET, &first, nullptr, &count, nullptr), "H5Sselect_hyperslab");
  return space;
}

}  // namespace fabricvet::store
